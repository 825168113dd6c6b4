// Describes an instruction's arrays in an `xjitc_call`, and hands that to the runtime. It lies in
// the thread's scratch, which all calls share: on the stack each would take room of its own.

#include "codegen/host/runtime_calls.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "codegen/artifact/api_types.h"
#include "codegen/host/device.h"
#include "ir/linalg/routines.h"
#include "ir/ops.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/xxhash.h"
#include "passes/placement/callbacks.h"
#include "passes/placement/communication.h"
#include "passes/placement/lower_communication.h"
#include "passes/placement/runtime_call.h"
#include "runtime_stub/abi.h"
#include "runtime_stub/linalg/routines.h"

namespace xjitc {
namespace {

// A C struct, or an array of them. Fields are named by their offsets in bytes.
class Struct {
 public:
  explicit Struct(Pointer base) : emitter_(base.emitter()), base_(base) {}

  Pointer At(size_t offset) const { return base_ + offset; }
  void Set(size_t offset, ElementType type, int64_t number) const {
    At(offset).As(type).Store(emitter_.Constant(type, number));
  }
  void Set(size_t offset, Pointer pointer) const {
    emitter_.ir().CreateStore(pointer.raw(), At(offset).raw());
  }

 private:
  Emitter& emitter_;
  Pointer base_;
};

Pointer NumberTable(Emitter& emitter, Dims numbers) {
  if (numbers.empty()) numbers = {0};
  return emitter.Table(Literal::FromVector(Shape::Array(kS64, {std::ssize(numbers)}), numbers));
}

Pointer CString(Emitter& emitter, const std::string& text) {
  std::vector<char> bytes(text.c_str(), text.c_str() + text.size() + 1);
  return emitter.Table(Literal::FromVector(Shape::Array(kU8, {std::ssize(bytes)}), bytes));
}

// The operands' arrays and then the result's, as the function expects them.
std::vector<Shape> ArrayShapes(const CallSite& site) {
  std::vector<Shape> shapes = Join(site.computation.TupleOf(site.instruction.operands).Arrays(),
                                   site.instruction.shape.Arrays());
  std::set<std::string> complex =
      absl::StrSplit(FrontendAttribute(site.instruction, kComplexArraysAttribute), ',');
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

Struct DescribeCall(const CallSite& site, const std::string& name, EmittedModule& emitted) {
  Emitter& emitter = site.emitter;
  std::vector<Shape> shapes = ArrayShapes(site);
  size_t input_count = site.operands.size();
  int64_t start = CallsRoutine(site.instruction) ? kRoutineScratchBytes : 0;
  int64_t size_bytes = sizeof(xjitc_call) + shapes.size() * sizeof(xjitc_buffer);
  emitted.thread_scratch_bytes = std::max(emitted.thread_scratch_bytes, start + size_bytes);
  Struct call(LoadPointer(site.context, offsetof(xjitc_context, thread_scratch)) + start);
  Struct buffers(call.At(sizeof(xjitc_call)));
  for (size_t i = 0; i < shapes.size(); ++i) {
    size_t buffer = i * sizeof(xjitc_buffer);
    Pointer data = i < input_count ? site.operands[i] : site.results[i - input_count];
    buffers.Set(buffer + offsetof(xjitc_buffer, data), data);
    buffers.Set(buffer + offsetof(xjitc_buffer, type), kS32, ToApiType(shapes[i].type));
    buffers.Set(buffer + offsetof(xjitc_buffer, rank), kS32, shapes[i].rank());
    buffers.Set(buffer + offsetof(xjitc_buffer, dims), NumberTable(emitter, shapes[i].dims));
    buffers.Set(buffer + offsetof(xjitc_buffer, size_bytes), kS64, shapes[i].size_bytes());
  }
  const std::string& config = site.instruction.backend_config;
  call.Set(offsetof(xjitc_call, name), CString(emitter, name));
  call.Set(offsetof(xjitc_call, inputs), buffers.At(0));
  call.Set(offsetof(xjitc_call, input_count), kS64, input_count);
  call.Set(offsetof(xjitc_call, outputs), buffers.At(input_count * sizeof(xjitc_buffer)));
  call.Set(offsetof(xjitc_call, output_count), kS64, site.results.size());
  call.Set(offsetof(xjitc_call, backend_config), CString(emitter, config));
  call.Set(offsetof(xjitc_call, backend_config_size), kS64, config.size());
  call.Set(offsetof(xjitc_call, user_data), kS64, 0);
  return call;
}

// In the form that `runtime_stub/comm/comm.h` gives.
Dims GroupTable(const CallSite& site, const RuntimeCall& call) {
  int64_t instances = InstanceCount(site.module);
  std::string identity =
      absl::StrCat(call.name(), site.instruction.shape.ToString(), site.instruction.backend_config);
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

// Calls `function(context, call, last)` of the runtime, without `last` if that is null.
void CallOut(const CallSite& site, absl::string_view function, const Struct& call,
             llvm::Value* last = nullptr) {
  Emitter& emitter = site.emitter;
  std::vector<llvm::Value*> arguments = {site.context.raw(), call.At(0).raw()};
  if (last != nullptr) arguments.push_back(last);
  llvm::Value* status =
      emitter.Call(absl::StrCat(XJITC_SYMBOL_PREFIX, function), emitter.TypeOf(kS32), arguments);
  site.check({emitter, status, kS32});
}

void EmitFunctionCall(const CallSite& site, EmittedModule& emitted) {
  Emitter& emitter = site.emitter;
  std::string symbol = site.instruction.as<CustomCallAttrs>().target;
  Struct call = DescribeCall(site, symbol, emitted);
  if (CallsRoutine(site.instruction)) {
    call.Set(offsetof(xjitc_call, user_data), site.context);
    // Stored HLO keeps its names for the routines, while their symbols follow the ABI's version.
    symbol.replace(0, symbol.find('_', std::strlen("xjitc_v")) + 1, XJITC_SYMBOL_PREFIX);
  }
  llvm::FunctionCallee function =
      emitter.module().getOrInsertFunction(symbol, emitter.TypeOf(kS32), emitter.ir().getPtrTy());
  CallOut(site, "call", call, function.getCallee());
}

}  // namespace

bool IsRuntimeCall(const Instruction& instruction) {
  return instruction.opcode == kCustomCall && !IsUninitialized(instruction);
}

absl::Status EmitRuntimeCall(const CallSite& site, EmittedModule& emitted) {
  const Instruction& instruction = site.instruction;
  if (IsCallback(instruction)) {
    CallOut(site, "callback", DescribeCall(site, CallbackName(instruction), emitted));
    return absl::OkStatus();
  }
  if (!CallsRuntime(instruction)) {
    EmitFunctionCall(site, emitted);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(RuntimeCall op, ReadRuntimeCall(site.module, site.computation, instruction));
  Struct call = DescribeCall(site, instruction.name, emitted);
  if (op.is_query()) {
    CallOut(site, op.name(), call);
    return absl::OkStatus();
  }
  CallOut(site, absl::StrCat("comm_", op.name()), call,
          op.is_collective() ? NumberTable(site.emitter, GroupTable(site, op)).raw()
                             : site.emitter.Index(op.channel).raw());
  return absl::OkStatus();
}

}  // namespace xjitc
