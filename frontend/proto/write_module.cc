// Writes a module as a proto. `read_module.cc` is the inverse.

#include "absl/container/flat_hash_set.h"
#include "frontend/proto/annotations.h"
#include "frontend/proto/attributes.h"
#include "frontend/proto/modules.h"
#include "frontend/proto/values.h"
#include "ir/hlo/unique_names.h"

namespace xjitc {
namespace {

void WriteSourceTables(const SourceTables& tables, proto::StackFrameIndex& proto) {
  for (const std::string& name : tables.file_names) proto.add_file_names(name);
  for (const std::string& name : tables.function_names) proto.add_function_names(name);
  for (const SourceTables::FileLocation& from : tables.file_locations) {
    auto* to = proto.add_file_locations();
    to->set_file_name_id(from.file_name_id);
    to->set_function_name_id(from.function_name_id);
    to->set_line(from.line);
    to->set_end_line(from.end_line);
    to->set_column(from.column);
    to->set_end_column(from.end_column);
  }
  for (const SourceTables::StackFrame& from : tables.stack_frames) {
    auto* to = proto.add_stack_frames();
    to->set_file_location_id(from.file_location_id);
    to->set_parent_frame_id(from.parent_frame_id);
  }
}

// A proto can state its counts of replicas and partitions only as the size of a device assignment.
void WriteInstanceCounts(const Module& module, proto::HloModule& proto) {
  int64_t replicas = module.replica_count.value_or(1);
  int64_t partitions = module.partition_count.value_or(1);
  if (replicas * partitions == 1) return;
  std::vector<Dims> devices(replicas);
  for (int64_t device = 0; device < replicas * partitions; ++device) {
    devices[device % replicas].push_back(device);
  }
  WriteDeviceAssignment(devices, *proto.mutable_device_assignment());
}

void WriteHeader(const Module& module, proto::HloModule& proto) {
  proto.set_name(ValidName(module.name));
  WriteInstanceCounts(module, proto);
  for (const InputOutputAlias& from : module.aliases) {
    auto* to = proto.mutable_input_output_alias()->add_entries();
    Write(from.output_index, to->mutable_output_shape_index());
    to->set_parameter_number(from.parameter);
    Write(from.parameter_index, to->mutable_parameter_shape_index());
    to->set_kind(from.must_alias ? proto::InputOutputAliases::MUST_ALIAS
                                 : proto::InputOutputAliases::MAY_ALIAS);
  }
  for (const BufferDonor& from : module.donors) {
    auto* to = proto.mutable_buffer_donor()->add_entries();
    to->set_parameter_number(from.parameter);
    Write(from.parameter_index, to->mutable_parameter_shape_index());
  }
  Write(module.frontend_attributes, proto.mutable_frontend_attributes());
  if (!module.source_tables.file_names.empty()) {
    WriteSourceTables(module.source_tables, *proto.mutable_stack_frame_index());
  }
}

class ModuleWriter {
 public:
  ModuleWriter(const Module& module, proto::HloModule& proto)
      : module_(module), names_(module), proto_(proto), ids_(module.computations.size()) {
    int64_t last_id = 0;
    for (ComputationId id : names_.order()) {
      ids_[id.index] = ++last_id;
      for (const Instruction& instruction : module[id].instructions) {
        if (instruction.opcode == kFusion) fused_.insert(instruction.as<FusionAttrs>().calls);
      }
    }
  }

  void WriteAll() {
    WriteHeader(module_, proto_);
    for (ComputationId id : names_.order()) WriteComputation(id, *proto_.add_computations());
    const proto::HloComputation& entry = *proto_.computations().rbegin();
    proto_.set_entry_computation_name(entry.name());
    proto_.set_entry_computation_id(entry.id());
    *proto_.mutable_host_program_shape() = entry.program_shape();
  }

 private:
  int64_t IdOf(ComputationId computation, InstId id) const {
    return ids_[computation.index] << 32 | id.index;
  }

  void WriteComputation(ComputationId id, proto::HloComputation& proto) {
    const Computation& computation = module_[id];
    proto.set_name(names_.Of(id));
    proto.set_id(ids_[id.index]);
    proto.set_root_id(IdOf(id, computation.root));
    proto.set_is_fusion_computation(fused_.contains(id));
    proto.set_execution_thread(computation.execution_thread);
    proto::ProgramShape& signature = *proto.mutable_program_shape();
    for (InstId parameter : computation.Parameters()) {
      Write(computation[parameter].shape, signature.add_parameters());
      signature.add_parameter_names(names_.Of(id, parameter));
    }
    Write(computation.result_shape(), signature.mutable_result());
    for (InstId instruction : computation.ids()) {
      WriteInstruction(id, instruction, *proto.add_instructions());
    }
    if (module_.is_scheduled && !fused_.contains(id)) WriteSchedule(proto);
  }

  void WriteSchedule(const proto::HloComputation& computation) {
    auto* entry = proto_.mutable_schedule()->add_sequences();
    entry->set_key(computation.id());
    for (const proto::HloInstruction& instruction : computation.instructions()) {
      entry->mutable_value()->add_instruction_ids(instruction.id());
    }
  }

  void WriteInstruction(ComputationId computation, InstId id, proto::HloInstruction& proto) const {
    const Instruction& instruction = module_[computation][id];
    proto.set_name(names_.Of(computation, id));
    proto.set_id(IdOf(computation, id));
    proto.set_opcode(std::string(Spelling(instruction.opcode)));
    Write(instruction.shape, proto.mutable_shape());
    for (InstId operand : instruction.operands) proto.add_operand_ids(IdOf(computation, operand));
    for (InstId predecessor : instruction.control_predecessors) {
      proto.add_control_predecessor_ids(IdOf(computation, predecessor));
    }
    for (ComputationId callee : WriteAttributes(instruction, module_[computation], proto)) {
      proto.add_called_computation_ids(ids_[callee.index]);
    }
    proto.set_backend_config(instruction.backend_config);
    WriteAnnotations(instruction.annotations(), proto);
  }

  const Module& module_;
  UniqueNames names_;
  proto::HloModule& proto_;
  Dims ids_;  // Of the computations.
  absl::flat_hash_set<ComputationId> fused_;
};

}  // namespace

void WriteModule(const Module& module, proto::HloModule& proto) {
  ModuleWriter(module, proto).WriteAll();
}

void WriteDeviceAssignment(const std::vector<Dims>& devices, proto::DeviceAssignment& proto) {
  int computations = devices.empty() ? 0 : static_cast<int>(devices[0].size());
  proto.set_replica_count(static_cast<int>(devices.size()));
  proto.set_computation_count(computations);
  for (int computation = 0; computation < computations; ++computation) {
    auto* column = proto.add_computation_devices();
    for (const Dims& replica : devices) column->add_replica_device_ids(replica[computation]);
  }
}

}  // namespace xjitc
