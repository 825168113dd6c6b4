#include "ir/analysis/verifier.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "ir/analysis/index_map.h"
#include "ir/hlo/shape_inference.h"
#include "ir/support/limits.h"

namespace xjitc {
namespace {

// The part of `shape` that the tuple indices of `path` lead to, or null.
const Shape* Subshape(const Shape& shape, const Dims& path) {
  const Shape* part = &shape;
  for (int64_t index : path) {
    if (index < 0 || index >= std::ssize(part->elements)) return nullptr;
    part = &part->elements[index];
  }
  return part;
}

bool HasUnknownSize(const Shape& shape) {
  return Contains(shape.dims, Shape::kUnbounded) ||
         std::ranges::any_of(shape.elements, HasUnknownSize);
}

// Checks the aliases of a module or an op, array by array.
class AliasChecker {
 public:
  // `inputs` is a tuple of the parameters or the operands.
  AliasChecker(Shape result, Shape inputs)
      : result_(std::move(result)), inputs_(std::move(inputs)) {}

  // Why these two parts cannot share their buffers, or nothing if they can.
  std::optional<absl::string_view> Add(const Dims& output_path, const Dims& input_path) {
    const Shape* output = Subshape(result_, output_path);
    const Shape* input = Subshape(inputs_, input_path);
    if (output == nullptr || input == nullptr) return "lacks one of them";
    if (!std::ranges::equal(output->Arrays(), input->Arrays(), HaveOneSize)) {
      return "they differ in size";
    }
    if (!Claim(result_.FlatPositions(output_path), aliased_outputs_) ||
        !Claim(inputs_.FlatPositions(input_path), aliased_inputs_)) {
      return "one of them has an alias already";
    }
    return std::nullopt;
  }

 private:
  static bool HaveOneSize(const Shape& a, const Shape& b) {
    return HasUnknownSize(a) || HasUnknownSize(b) || a.size_bytes() == b.size_bytes();
  }
  static bool Claim(const Dims& arrays, std::set<int64_t>& taken) {
    return std::ranges::all_of(arrays, [&](int64_t array) { return taken.insert(array).second; });
  }

  Shape result_;
  Shape inputs_;
  std::set<int64_t> aliased_outputs_;
  std::set<int64_t> aliased_inputs_;
};

absl::Status VerifyOperandAliases(const Computation& computation, const Instruction& instruction) {
  if (instruction.opcode != kCustomCall && instruction.opcode != kFusion) return absl::OkStatus();
  AliasChecker checker(instruction.shape, computation.TupleOf(instruction.operands));
  for (const OperandAlias& alias :
       instruction.opcode == kFusion
           ? instruction.as<FusionAttrs>().output_to_operand_aliasing
           : instruction.as<CustomCallAttrs>().output_to_operand_aliasing) {
    if (auto fault = checker.Add(alias.output_index, Join({alias.operand}, alias.operand_index))) {
      return ErrorAt(instruction, "aliases result {%s} with operand %d {%s}, but %s",
                     absl::StrJoin(alias.output_index, ","), alias.operand,
                     absl::StrJoin(alias.operand_index, ","), *fault);
    }
  }
  return absl::OkStatus();
}

absl::Status VerifySharding(const Instruction& instruction, const Sharding& sharding) {
  for (const Sharding& leaf : sharding.leaves) RETURN_IF_ERROR(VerifySharding(instruction, leaf));
  if (sharding.kind == Sharding::Kind::kMaximal && sharding.devices.size() != 1) {
    return ErrorAt(instruction, "needs one device in its maximal sharding");
  }
  if (sharding.kind != Sharding::Kind::kTiled) return absl::OkStatus();
  int64_t devices_per_tile = std::ssize(sharding.devices);
  for (int64_t tiles : sharding.tile_dims) {
    devices_per_tile = tiles > 0 && devices_per_tile % tiles == 0 ? devices_per_tile / tiles : 0;
  }
  if (devices_per_tile != 1 || sharding.last_tile_dims.size() > sharding.tile_dims.size()) {
    return ErrorAt(instruction, "is sharded into [%s] tiles, but lists %d devices",
                   absl::StrJoin(sharding.tile_dims, ","), sharding.devices.size());
  }
  return absl::OkStatus();
}

absl::Status VerifyTermCount(const Computation& computation, const Instruction& instruction) {
  if (!IsReduction(instruction.opcode)) return absl::OkStatus();
  auto terms = static_cast<double>(FirstResult(instruction).element_count());
  for (int64_t size : ReducedDims(computation, instruction)) terms *= static_cast<double>(size);
  if (terms <= kMaxTerms) return absl::OkStatus();
  return ErrorAt(instruction, "combines more terms in all than the limit of %d", kMaxTerms);
}

// `unknown` holds the instructions so far whose shapes have an unbounded dimension.
absl::Status VerifyInstruction(const Module& module, const Computation& computation, InstId id,
                               std::set<InstId>& unknown) {
  const Instruction& instruction = computation[id];
  auto comes_before = [&](InstId other) { return other.valid() && other < id; };
  if (!std::ranges::all_of(instruction.operands, comes_before) ||
      !std::ranges::all_of(instruction.control_predecessors, comes_before)) {
    return ErrorAt(instruction, "depends on an instruction that does not come before it");
  }
  if (instruction.attrs.index() != DefaultAttrs(instruction.opcode).index()) {
    return ErrorAt(instruction, "has the attributes of another opcode");
  }
  if (HasUnknownSize(instruction.shape)) unknown.insert(id);
  auto is_unknown = [&](InstId other) { return unknown.contains(other); };
  if (is_unknown(id) || std::ranges::any_of(instruction.operands, is_unknown)) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(Shape shape, InferShape(module, computation, instruction));
  if (shape != instruction.shape) {
    return ErrorAt(instruction, "is declared as %s, but its `%s` gives %s",
                   instruction.shape.ToString(), Spelling(instruction.opcode), shape.ToString());
  }
  if (const std::optional<Sharding>& sharding = instruction.annotations().sharding) {
    RETURN_IF_ERROR(VerifySharding(instruction, *sharding));
  }
  RETURN_IF_ERROR(VerifyTermCount(computation, instruction));
  return VerifyOperandAliases(computation, instruction);
}

// Walks the calls of a module depth first, to find cycles and enforce the limits on nesting and
// growth. The limit on nesting also bounds its own recursion.
class CallGraphVerifier {
 public:
  explicit CallGraphVerifier(const Module& module)
      : module_(module), visits_(module.computations.size()) {}

  absl::Status Visit(ComputationId id, int64_t depth) {
    Summary& summary = visits_[id.index];
    if (summary.state != State::kNew) return absl::OkStatus();
    summary.state = State::kOpen;
    for (const Instruction& caller : module_[id].instructions) {
      ++summary.inlined_size;
      for (ComputationId callee : caller.Callees()) {
        RETURN_IF_ERROR(VisitCall(caller, callee, depth + 1));
        summary.height = std::max(summary.height, visits_[callee.index].height + 1);
        summary.inlined_size += visits_[callee.index].inlined_size;
      }
      if (summary.inlined_size > kMaxInlinedInstructions) {
        return ErrorAt(caller,
                       "takes `%s`, with its calls inlined, past the limit of %d instructions",
                       module_[id].name, kMaxInlinedInstructions);
      }
    }
    summary.state = State::kDone;
    return absl::OkStatus();
  }

 private:
  enum class State : uint8_t { kNew, kOpen, kDone };
  struct Summary {
    State state = State::kNew;
    int64_t height = 0;  // Of the longest chain of calls from it.
    int64_t inlined_size = 0;
  };

  absl::Status VisitCall(const Instruction& caller, ComputationId callee, int64_t depth) {
    if (!callee.valid() || callee.index >= std::ssize(visits_)) {
      return ErrorAt(caller, "calls a computation that the module lacks");
    }
    if (visits_[callee.index].state == State::kOpen) {
      return ErrorAt(caller, "calls `%s`, which leads back to this call", module_[callee].name)
          .Hint("HLO has no recursion: use `while`");
    }
    if (depth + visits_[callee.index].height > kMaxCallDepth) {
      return ErrorAt(caller, "nests calls deeper than the limit of %d", kMaxCallDepth);
    }
    return Visit(callee, depth);
  }

  const Module& module_;
  std::vector<Summary> visits_;
};

absl::Status VerifyInstanceCount(const Module& module) {
  int64_t replicas = module.replica_count.value_or(1);
  int64_t partitions = module.partition_count.value_or(1);
  if (replicas >= 1 && partitions >= 1 && replicas <= kMaxInstances / partitions) {
    return absl::OkStatus();
  }
  return ErrorAt(
      module.location,
      "`%s` has %d replicas of %d partitions; each must be at least 1, and their product "
      "within the limit of %d",
      module.name, replicas, partitions, kMaxInstances);
}

absl::Status VerifyEntryAliases(const Module& module) {
  const Computation& entry = module.entry();
  Shape parameters = entry.TupleOf(entry.Parameters());
  AliasChecker checker(entry.result_shape(), parameters);
  for (const InputOutputAlias& alias : module.aliases) {
    if (auto fault =
            checker.Add(alias.output_index, Join({alias.parameter}, alias.parameter_index))) {
      return ErrorAt(module.location, "`%s` aliases result {%s} with parameter %d {%s}, but %s",
                     module.name, absl::StrJoin(alias.output_index, ","), alias.parameter,
                     absl::StrJoin(alias.parameter_index, ","), *fault);
    }
  }
  for (const BufferDonor& donor : module.donors) {
    if (Subshape(parameters, Join({donor.parameter}, donor.parameter_index)) != nullptr) continue;
    return ErrorAt(module.location, "`%s` donates parameter %d {%s}, which it lacks", module.name,
                   donor.parameter, absl::StrJoin(donor.parameter_index, ","));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status VerifyParameterNumbers(const Computation& computation) {
  std::vector<const Instruction*> by_number(
      std::ranges::count(computation.instructions, kParameter, &Instruction::opcode));
  for (const Instruction& instruction : computation.instructions) {
    if (instruction.opcode != kParameter) continue;
    int64_t number = instruction.as<ParameterAttrs>().number;
    if (number < 0 || number >= std::ssize(by_number)) {
      return ErrorAt(instruction, "is parameter %d, but `%s` has only %d", number, computation.name,
                     by_number.size())
          .Hint("parameters count from 0, without gaps");
    }
    if (const Instruction* first = std::exchange(by_number[number], &instruction)) {
      return ErrorAt(instruction, "is parameter %d, and so is `%s`", number, first->name);
    }
  }
  return absl::OkStatus();
}

absl::Status Verify(const Module& module) {
  int32_t count = static_cast<int32_t>(module.computations.size());
  if (!module.entry_id.valid() || module.entry_id.index >= count) {
    return ErrorAt(module.location, "`%s` has no entry computation", module.name);
  }
  RETURN_IF_ERROR(VerifyInstanceCount(module));
  // Shape rules look into callees, so the structure of all computations comes first.
  CallGraphVerifier calls(module);
  for (int32_t index = 0; index < count; ++index) {
    const Computation& computation = module.computations[index];
    if (!computation.root.valid() || computation.root.index >= computation.size()) {
      return ErrorAt(computation.location, "`%s` has no result", computation.name);
    }
    RETURN_IF_ERROR(VerifyParameterNumbers(computation));
    RETURN_IF_ERROR(calls.Visit(ComputationId{index}, 0));
  }
  for (const Computation& computation : module.computations) {
    std::set<InstId> unknown;
    for (InstId id : computation.ids()) {
      RETURN_IF_ERROR(VerifyInstruction(module, computation, id, unknown));
    }
  }
  return VerifyEntryAliases(module);
}

absl::Status VerifySizesAreKnown(const ModuleGroup& group) {
  for (const Module& module : group.modules) {
    for (const Computation& computation : module.computations) {
      for (const Instruction& instruction : computation.instructions) {
        if (!HasUnknownSize(instruction.shape)) continue;
        return InferShape(module, computation, instruction).status();  // Which refuses it.
      }
    }
  }
  return absl::OkStatus();
}

absl::Status Verify(const ModuleGroup& group) {
  for (const Module& module : group.modules) RETURN_IF_ERROR(Verify(module));
  return absl::OkStatus();
}

}  // namespace xjitc
