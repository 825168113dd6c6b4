// Writes and reads the runtime's custom calls.

#include "ir/calls/runtime_call.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "ir/hlo/queries.h"

namespace xjitc {
namespace {

using Kind = RuntimeCall::Kind;

constexpr absl::string_view kPrefix = "xjitc.";
// In the order of `Kind`.
constexpr absl::string_view kNames[] = {"instance_id", "rng_state",  "send",
                                        "recv",        "all_gather", "all_to_all",
                                        "all_sum",     "broadcast",  "permute"};

std::optional<Kind> KindOf(const Instruction& instruction) {
  if (instruction.opcode != kCustomCall) return std::nullopt;
  absl::string_view target = instruction.as<CustomCallAttrs>().target;
  if (!absl::ConsumePrefix(&target, kPrefix)) return std::nullopt;
  const absl::string_view* name = std::ranges::find(kNames, target);
  if (name == std::end(kNames)) return std::nullopt;
  return static_cast<Kind>(name - kNames);
}

bool ReadConfig(const std::string& text, RuntimeCall& call) {
  if (call.is_query()) return true;
  try {
    nlohmann::json config = nlohmann::json::parse(text);
    if (call.is_collective()) {
      config.at("groups").get_to(call.groups);
    } else {
      config.at("channel").get_to(call.channel);
    }
    return true;
  } catch (const nlohmann::json::exception&) {
    return false;
  }
}

// An instance is in at most one group, or else at most once a source and once a target.
bool HasValidGroups(const RuntimeCall& call, int64_t instances) {
  bool is_permute = call.kind == Kind::kPermute;
  std::set<std::pair<size_t, int64_t>> seen;
  for (const Dims& group : call.groups) {
    if (group.empty() || (is_permute && group.size() != 2)) return false;
    for (size_t i = 0; i < group.size(); ++i) {
      if (group[i] < 0 || group[i] >= instances) return false;
      if (!seen.emplace(is_permute ? i : 0, group[i]).second) return false;
    }
  }
  return true;
}

bool HasValidShapes(const RuntimeCall& call, const Computation& computation,
                    const Instruction& instruction) {
  const Shape& result = instruction.shape;
  if (call.kind == Kind::kInstanceId) return result == Shape::Array(kU32);
  if (call.kind == Kind::kRngState) return result == Shape::Array(kU64, {2});
  if (!call.is_collective()) return true;
  if (instruction.operands.size() != 1 || !result.is_array()) return false;
  Shape operand = computation[instruction.operands[0]].shape;
  if (call.kind == Kind::kAllSum && !RuntimeCanSum(result.type)) return false;
  if (call.kind != Kind::kAllGather && call.kind != Kind::kAllToAll) return operand == result;
  if (result.rank() == 0) return false;
  if (call.kind == Kind::kAllGather) operand.dims.insert(operand.dims.begin(), result.dims[0]);
  return operand == result && std::ranges::all_of(call.groups, [&](const Dims& group) {
           return std::ssize(group) == result.dims[0];
         });
}

}  // namespace

absl::string_view RuntimeCall::name() const { return kNames[static_cast<int>(kind)]; }

bool RuntimeCanSum(ElementType type) {
  return (IsFloat(type) || IsInteger(type)) && BitWidth(type) >= 32;
}

Tensor CallRuntime(Builder& builder, const RuntimeCall& call, const Tensors& operands,
                   Shape shape) {
  Instruction instruction{.opcode = kCustomCall,
                          .shape = std::move(shape),
                          .attrs = CustomCallAttrs{.target = absl::StrCat(kPrefix, call.name())}};
  if (!call.is_query()) {
    instruction.as<CustomCallAttrs>().has_side_effect = true;
    nlohmann::json config;
    if (call.is_collective()) {
      config["groups"] = call.groups;
    } else {
      config["channel"] = call.channel;
    }
    instruction.backend_config = config.dump();
  }
  return builder.Copy(instruction, operands);
}

bool CallsRuntime(const Instruction& instruction) { return KindOf(instruction).has_value(); }

bool AsksForRngState(const Instruction& instruction) {
  return KindOf(instruction) == Kind::kRngState;
}

absl::StatusOr<RuntimeCall> ReadRuntimeCall(const Module& module, const Computation& computation,
                                            const Instruction& instruction) {
  RuntimeCall call{.kind = *KindOf(instruction)};
  if (!ReadConfig(instruction.backend_config, call) ||
      !HasValidGroups(call, InstanceCount(module)) ||
      !HasValidShapes(call, computation, instruction)) {
    return ErrorAt(instruction, "calls `%s%s` with shapes or a `backend_config` that do not fit it",
                   kPrefix, call.name());
  }
  return call;
}

}  // namespace xjitc
