// Describes a call's arrays in an `xjitc_call`, and hands that to the runtime. It lies in
// the thread's scratch, which all calls share: on the stack each would take room of its own.

#include "codegen/host/runtime_calls.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/str_cat.h"
#include "codegen/host/api_types.h"
#include "codegen/host/device.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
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

Struct DescribeCall(const Call& op, const CallSite& site, EmittedModule& emitted) {
  Emitter& emitter = site.emitter;
  const std::vector<Shape>& shapes = op.arrays;
  size_t input_count = site.operands.size();
  int64_t start = op.kind == Call::Kind::kRoutine ? kRoutineScratchBytes : 0;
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
  call.Set(offsetof(xjitc_call, name), CString(emitter, op.name));
  call.Set(offsetof(xjitc_call, inputs), buffers.At(0));
  call.Set(offsetof(xjitc_call, input_count), kS64, input_count);
  call.Set(offsetof(xjitc_call, outputs), buffers.At(input_count * sizeof(xjitc_buffer)));
  call.Set(offsetof(xjitc_call, output_count), kS64, site.results.size());
  call.Set(offsetof(xjitc_call, backend_config), CString(emitter, op.config));
  call.Set(offsetof(xjitc_call, backend_config_size), kS64, op.config.size());
  call.Set(offsetof(xjitc_call, user_data), kS64, 0);
  return call;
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

llvm::Value* FunctionNamed(Emitter& emitter, const std::string& symbol) {
  return emitter.module()
      .getOrInsertFunction(symbol, emitter.TypeOf(kS32), emitter.ir().getPtrTy())
      .getCallee();
}

}  // namespace

void EmitCall(const Call& call, const CallSite& site, EmittedModule& emitted) {
  Emitter& emitter = site.emitter;
  Struct described = DescribeCall(call, site, emitted);
  switch (call.kind) {
    case Call::Kind::kFunction:
      described.Set(offsetof(xjitc_call, user_data), NumberTable(emitter, call.ffi_table));
      return CallOut(site, "custom_call", described, FunctionNamed(emitter, call.name));
    case Call::Kind::kRoutine:
      described.Set(offsetof(xjitc_call, user_data), site.context);
      return CallOut(site, "call", described,
                     FunctionNamed(emitter, XJITC_SYMBOL_PREFIX + call.function));
    case Call::Kind::kCallback:
      return CallOut(site, "callback", described);
    case Call::Kind::kQuery:
      return CallOut(site, call.function, described);
    case Call::Kind::kTransfer:
      return CallOut(site, call.function, described, emitter.Index(call.channel).raw());
    case Call::Kind::kCollective:
      return CallOut(site, call.function, described, NumberTable(emitter, call.groups).raw());
  }
}

}  // namespace xjitc
