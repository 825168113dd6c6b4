// Reads a module from its proto. `write_module.cc` is the inverse.

#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/escaping.h"
#include "frontend/canonical.h"
#include "frontend/proto/annotations.h"
#include "frontend/proto/attributes.h"
#include "frontend/proto/modules.h"
#include "frontend/proto/unread_fields.h"
#include "frontend/proto/values.h"
#include "ir/analysis/verifier.h"

namespace xjitc {
namespace {

// Newer protos put the computation's id in the high half of an instruction's, but not everywhere.
uint32_t LocalId(int64_t id) { return static_cast<uint32_t>(id); }

SourceTables ReadSourceTables(const proto::StackFrameIndex& proto) {
  SourceTables tables{
      .file_names = {proto.file_names().begin(), proto.file_names().end()},
      .function_names = {proto.function_names().begin(), proto.function_names().end()}};
  for (const auto& row : proto.file_locations()) {
    tables.file_locations.push_back({row.file_name_id(), row.function_name_id(), row.line(),
                                     row.end_line(), row.column(), row.end_column()});
  }
  for (const auto& row : proto.stack_frames()) {
    int32_t parent = std::clamp(row.parent_frame_id(), 0, INT32_MAX - 1);  // Text adds one.
    tables.stack_frames.push_back({row.file_location_id(), parent});
  }
  return tables;
}

Module ReadHeader(const proto::HloModule& proto) {
  Module module{.name = proto.name(),
                .is_scheduled = proto.has_schedule(),
                .frontend_attributes = Read(proto.frontend_attributes()),
                .source_tables = ReadSourceTables(proto.stack_frame_index())};
  const proto::DeviceAssignment& devices = proto.device_assignment();
  if (devices.replica_count() > 1) module.replica_count = devices.replica_count();
  if (devices.computation_count() > 1) module.partition_count = devices.computation_count();
  for (const auto& alias : proto.input_output_alias().entries()) {
    module.aliases.push_back({ToDims(alias.output_shape_index()), alias.parameter_number(),
                              ToDims(alias.parameter_shape_index()),
                              alias.kind() == proto::InputOutputAliases::MUST_ALIAS});
  }
  for (const auto& donor : proto.buffer_donor().entries()) {
    module.donors.push_back({donor.parameter_number(), ToDims(donor.parameter_shape_index())});
  }
  return module;
}

class ModuleReader {
 public:
  ModuleReader(proto::HloModule& proto, const std::string& file)
      : proto_(proto), file_(file), module_(ReadHeader(proto)) {
    module_.location = WholeFile(file);
    for (const auto& entry : proto.schedule().sequences()) {
      schedules_[entry.key()] = &entry.value().instruction_ids();
    }
  }

  absl::StatusOr<Module> ReadAll() {
    if (absl::Status fact = CheckFieldsAreKnown(proto_); !fact.ok()) {
      return ErrorAt(module_.location, "module `%s` cannot be read: %s", module_.name,
                     fact.message());
    }
    for (proto::HloComputation& proto : *proto_.mutable_computations()) {
      ASSIGN_OR_RETURN(Computation computation, ReadComputation(proto));
      if (!computations_.emplace(proto.id(), module_.Add(std::move(computation))).second) {
        return ErrorAt(module_.location, "two computations have the id %d", proto.id());
      }
    }
    if (absl::Status fact = ReadEntry(); !fact.ok()) {
      return ErrorAt(module_.location, "%s", fact.message());
    }
    if (module_.name.empty()) module_.name = DefaultName(module_);
    return std::move(module_);
  }

 private:
  absl::Status ReadEntry() {
    auto entry = computations_.find(proto_.entry_computation_id());
    if (entry == computations_.end()) {
      return Fact("the entry's id, %d, is no computation's", proto_.entry_computation_id());
    }
    module_.entry_id = entry->second;
    if (!proto_.has_host_program_shape()) return absl::OkStatus();
    ASSIGN_OR_RETURN(std::vector<Shape> parameters, Read(proto_.host_program_shape().parameters()));
    ASSIGN_OR_RETURN(Shape result, Read(proto_.host_program_shape().result()));
    return ApplyEntryLayout(module_, Shape::Tuple(std::move(parameters)), result);
  }

  // The IR keeps a schedule as the order of the instructions. Those that it omits come last.
  std::vector<proto::HloInstruction*> InScheduledOrder(proto::HloComputation& proto) const {
    absl::flat_hash_map<uint32_t, int64_t> steps;
    int64_t next_step = 0;
    if (auto schedule = schedules_.find(proto.id()); schedule != schedules_.end()) {
      for (int64_t id : *schedule->second) steps[LocalId(id)] = next_step++;
    }
    std::multimap<int64_t, proto::HloInstruction*> by_step;
    for (proto::HloInstruction& instruction : *proto.mutable_instructions()) {
      auto step = steps.find(LocalId(instruction.id()));
      by_step.emplace(step != steps.end() ? step->second : next_step++, &instruction);
    }
    auto order = std::views::values(by_step);
    return {order.begin(), order.end()};
  }

  absl::StatusOr<Computation> ReadComputation(proto::HloComputation& proto) {
    // A proto has no lines, so a diagnostic names the computation in their place.
    Computation computation{
        .name = proto.name(),
        .execution_thread = CanonicalThread(proto.execution_thread()),
        .location = WholeFile(absl::StrFormat("%s: in `%s`", file_, proto.name()))};
    if (absl::Status fact = CheckFieldsAreKnown(proto); !fact.ok()) {
      return ErrorAt(computation.location, "the computation cannot be read: %s", fact.message());
    }
    instructions_ = {};
    for (proto::HloInstruction* from : InScheduledOrder(proto)) {
      Instruction instruction{.name = from->name(), .location = computation.location};
      if (absl::Status fact = ReadInstruction(*from, computation, instruction); !fact.ok()) {
        return ErrorAt(instruction, "cannot be read: %s", fact.message());
      }
      delete from->release_literal();
      InstId id = computation.Append(std::move(instruction));
      if (auto [first, is_new] = instructions_.emplace(LocalId(from->id()), id); !is_new) {
        return ErrorAt(computation[id], "has the id of `%s`", computation[first->second].name);
      }
    }
    auto root = instructions_.find(LocalId(proto.root_id()));
    if (root == instructions_.end()) {
      return ErrorAt(computation.location, "the root's id, %d, is no instruction's",
                     proto.root_id());
    }
    computation.root = root->second;
    RETURN_IF_ERROR(VerifyParameterNumbers(computation));
    return computation;
  }

  absl::Status ReadInstruction(const proto::HloInstruction& proto, const Computation& computation,
                               Instruction& instruction) const {
    ASSIGN_OR_RETURN(Annotations annotations, ReadAnnotations(proto));
    Annotate(instruction, std::move(annotations), module_.source_tables);
    std::optional<Opcode> opcode = ParseOpcode(proto.opcode());
    if (!opcode) return Fact("`%s` is not an opcode", absl::CHexEscape(proto.opcode()));
    RETURN_IF_ERROR(CheckFieldsAreRead(proto, *opcode));
    instruction.opcode = *opcode;
    instruction.attrs = DefaultAttrs(*opcode);
    ASSIGN_OR_RETURN(instruction.shape, Read(proto.shape()));
    ASSIGN_OR_RETURN(instruction.operands, FindInstructions(proto.operand_ids()));
    ASSIGN_OR_RETURN(instruction.control_predecessors,
                     FindInstructions(proto.control_predecessor_ids()));
    ASSIGN_OR_RETURN(instruction.backend_config, ReadBackendConfig(proto));
    ASSIGN_OR_RETURN(std::vector<ComputationId> callees, FindCallees(proto));
    RETURN_IF_ERROR(ReadAttributes(proto, computation, std::move(callees), instruction));
    CanonicalizeAttrs(instruction, computation);
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<InstId>> FindInstructions(const ProtoDims& ids) const {
    std::vector<InstId> found;
    for (int64_t id : ids) {
      auto entry = instructions_.find(LocalId(id));
      if (entry == instructions_.end()) return Fact("no instruction before it has the id %d", id);
      found.push_back(entry->second);
    }
    return found;
  }

  absl::StatusOr<std::vector<ComputationId>> FindCallees(const proto::HloInstruction& proto) const {
    std::vector<ComputationId> found;
    for (int64_t id : proto.called_computation_ids()) {
      auto entry = computations_.find(id);
      if (entry == computations_.end()) return Fact("no computation before it has the id %d", id);
      found.push_back(entry->second);
    }
    return found;
  }

  absl::StatusOr<std::string> ReadBackendConfig(const proto::HloInstruction& proto) const {
    const proto::Payload& payload = proto.backend_config_payload();
    if (payload.has_value()) return payload.value();
    if (!payload.has_id()) return proto.backend_config();
    if (payload.id() < 0 || payload.id() >= proto_.payloads_size()) {
      return Fact("its `backend_config` is payload %d, which the module lacks", payload.id());
    }
    return proto_.payloads(static_cast<int>(payload.id()));
  }

  proto::HloModule& proto_;
  const std::string& file_;
  Module module_;
  absl::flat_hash_map<int64_t, const ProtoDims*> schedules_;
  absl::flat_hash_map<int64_t, ComputationId> computations_;
  absl::flat_hash_map<uint32_t, InstId> instructions_;  // Of the computation being read.
};

}  // namespace

absl::StatusOr<Module> ReadModule(proto::HloModule& proto, const std::string& file) {
  return ModuleReader(proto, file).ReadAll();
}

}  // namespace xjitc
