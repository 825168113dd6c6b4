#include "tests/support/lanewise.h"

#include "codegen/llvm/compile.h"
#include "codegen/llvm/describe_cpu.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/IRBuilder.h"
#include "runtime_stub/float_mode.h"

namespace xjitc {

std::ostream& operator<<(std::ostream& stream, const Flavor& flavor) {
  return stream << (flavor.cpu.empty() ? "native" : flavor.cpu) << " x" << flavor.lanes;
}

std::vector<Flavor> VectorFlavors() {
  CpuTarget host = *DescribeCpu();
  std::vector<Flavor> flavors = {{"", host.vector_bytes / 4}};
  if (host.is_avx512()) flavors.push_back({"x86-64-v3", 8});
  if (host.Has("avx2")) flavors.push_back({"x86-64", 4});
  return flavors;
}

Target TargetOf(const Flavor& flavor) { return {.cpu = *DescribeCpu("", flavor.cpu)}; }

LlvmUnit EmitLanewise(const Target& target, int lanes, const std::vector<ElementType>& types,
                      Expression expression) {
  LlvmUnit unit("lanewise", target);
  Signature signature{.parameters = {{}, {.kind = ParameterType::Kind::kScalar}}};
  Emitter emitter(unit.AddFunction("apply", signature, Linkage::kExported), target);
  auto array = [&](size_t i) {
    llvm::Value* entry = (emitter.PointerArgument(0, kU64) + i).raw();
    return Pointer(emitter, emitter.ir().CreateLoad(emitter.ir().getPtrTy(), entry), kU8);
  };
  Value count = emitter.Argument(1, kIndexType);
  emitter.For(0, count, lanes, [&](Value i) {
    Value mask = emitter.FirstLanes(count - i, lanes);
    Values operands;
    for (ElementType type : types) {
      operands.push_back((array(operands.size()).As(type) + i).Load(lanes, mask));
    }
    Value result = Splat(expression(operands), lanes);
    (array(types.size()).As(result.type()) + i).Store(result, mask);
  });
  emitter.Return();
  return unit;
}

Literal ApplyLanewise(const Flavor& flavor, const std::vector<Literal>& operands,
                      ElementType result_type, Expression expression) {
  std::vector<ElementType> types;
  for (const Literal& operand : operands) types.push_back(operand.shape().type);
  LlvmUnit unit = EmitLanewise(TargetOf(flavor), flavor.lanes, types, expression);
  std::string object = CompileUnit(unit, CodeFormat::kObject);
  auto jit = llvm::cantFail(llvm::orc::LLJITBuilder().create());
  llvm::cantFail(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
  auto* apply = llvm::cantFail(jit->lookup("apply")).toPtr<void(const void**, int64_t)>();

  Literal result(Shape::Array(result_type, operands[0].shape().dims));
  std::vector<const void*> arrays;
  for (const Literal& operand : operands) arrays.push_back(operand.bytes().data());
  arrays.push_back(result.mutable_bytes().data());
  xjitc_v2::ScopedFloatMode mode;
  apply(arrays.data(), result.shape().dims[0]);
  return result;
}

}  // namespace xjitc
