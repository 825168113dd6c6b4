#include "passes/program/make_call.h"

#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "ir/calls/ffi_table.h"
#include "ir/calls/outside_calls.h"
#include "ir/calls/routines.h"
#include "ir/calls/runtime_call.h"
#include "llvm/Support/xxhash.h"

namespace xjitc {
namespace {

// The operands' arrays and then the result's, as the function expects them.
std::vector<Shape> ArrayShapes(const Computation& computation, const Instruction& op) {
  std::vector<Shape> shapes = Join(computation.TupleOf(op.operands).Arrays(), op.shape.Arrays());
  std::set<std::string> complex =
      absl::StrSplit(FrontendAttribute(op, kComplexArraysAttribute), ',');
  for (size_t i = 0; i < shapes.size(); ++i) {
    Shape& shape = shapes[i];
    bool is_pairs =
        (shape.type == kF32 || shape.type == kF64) && shape.rank() > 0 && shape.dims.back() == 2;
    if (!is_pairs || !complex.contains(absl::StrCat(i))) continue;
    shape.type = ComplexType(shape.type);
    shape.dims.pop_back();
  }
  return shapes;
}

Dims GroupTable(const Module& module, const Instruction& op, const RuntimeCall& call) {
  int64_t instances = InstanceCount(module);
  std::string identity = absl::StrCat(call.name(), op.shape.ToString(), op.backend_config);
  Dims table = {static_cast<int64_t>(llvm::xxh3_64bits(identity))};
  auto add_group = [&](const Dims& members) {
    int64_t position = std::ssize(table);
    table.push_back(std::ssize(members));
    table.insert(table.end(), members.begin(), members.end());
    return position;
  };
  table.resize(1 + instances, 1 + instances);
  add_group({});
  if (call.kind != RuntimeCall::Kind::kPermute) {
    for (const Dims& group : call.groups) {
      int64_t position = add_group(group);
      for (int64_t member : group) table[1 + member] = position;
    }
    return table;
  }
  std::vector<Dims> neighbours(instances, {-1, -1});
  for (const Dims& pair : call.groups) {
    neighbours[pair[1]][0] = pair[0];
    neighbours[pair[0]][1] = pair[1];
  }
  for (int64_t i = 0; i < instances; ++i) {
    int64_t position = add_group(neighbours[i]);
    table[1 + i] = position;
  }
  return table;
}

}  // namespace

absl::StatusOr<Call> MakeCall(const Module& module, const Computation& computation,
                              const Instruction& op) {
  if (op.opcode != kCustomCall)
    return ErrorAt(op, "is a `%s` that no back end can run", Spelling(op.opcode));
  Call call{.name = op.as<CustomCallAttrs>().target,
            .arrays = ArrayShapes(computation, op),
            .config = op.backend_config};
  if (IsCallback(op)) {
    call.kind = Call::Kind::kCallback;
    call.name = CallbackName(op);
  } else if (CallsRoutine(op)) {
    // Stored HLO keeps its names for the routines, while their symbols follow the ABI's version.
    call.kind = Call::Kind::kRoutine;
    call.function = call.name.substr(std::strlen("xjitc_v1_"));
  } else if (CallsRuntime(op)) {
    ASSIGN_OR_RETURN(RuntimeCall runtime, ReadRuntimeCall(module, computation, op));
    call.kind = runtime.is_query()        ? Call::Kind::kQuery
                : runtime.is_collective() ? Call::Kind::kCollective
                                          : Call::Kind::kTransfer;
    call.name = op.name;
    call.function = absl::StrCat(runtime.is_query() ? "" : "comm_", runtime.name());
    call.channel = runtime.channel;
    if (runtime.is_collective()) call.groups = GroupTable(module, op, runtime);
  } else {
    call.ffi_table = FfiTable(op, computation.TupleOf(op.operands));
  }
  return call;
}

}  // namespace xjitc
