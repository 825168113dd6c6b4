#include "passes/lowering/fft/fft_kernel.h"

#include <algorithm>

#include "ir/kernel/choices.h"
#include "ir/rewrite/equivalence.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/lowering/complex/complex_math.h"

namespace xjitc {
namespace {

using Form = FftBody::Form;

Computation Describe(Module& module, const FftBody& kernel) {
  Builder builder(module, "fft");
  int64_t given = kernel.type == FftType::kIrfft ? kernel.points() + 1 : kernel.length;
  Dims dims = {kernel.outer, given, kernel.inner};
  if (kernel.input == Form::kInterleaved) dims.push_back(2);
  Shape shape = Shape::Array(kernel.part_type, dims);
  Tensor x = builder.Parameter(shape);
  if (kernel.input == Form::kSplit) x = Unite({x, builder.Parameter(shape)});
  if (kernel.input == Form::kInterleaved) x = Unite(Deinterleave(x));
  x = builder.Op(kFft, {Transpose(x, {0, 2, 1})}, FftAttrs{kernel.type, {kernel.length}});
  x = Transpose(x, {0, 2, 1});
  if (kernel.output == Form::kReal) return builder.Release(x);
  Complex z = Split(x);
  return builder.Release(kernel.output == Form::kSplit ? MakeTuple(builder, {z.re, z.im})
                                                       : Interleave(z));
}

}  // namespace

Tensors CallFftKernel(const FftBody& kernel, const Tensors& operands) {
  Builder& builder = operands[0].builder();
  Module& module = builder.module();
  ComputationId body = module.Add(Describe(module, kernel));
  Instruction fusion = {.opcode = kFusion,
                        .shape = module[body].result_shape(),
                        .attrs = FusionAttrs{FusionKind::kCustom, body},
                        .backend_config = kNoChoices};
  return Unpack(builder.Copy(fusion, operands));
}

std::optional<FftBody> MatchFftKernel(const Computation& computation) {
  auto fft = std::ranges::find(computation.instructions, kFft, &Instruction::opcode);
  if (fft == computation.instructions.end() || fft->shape.rank() != 3) return std::nullopt;
  const auto& [type, lengths] = fft->as<FftAttrs>();
  FftBody kernel = {type, RealType(fft->shape.type), fft->shape.dims[0], lengths.back(),
                    fft->shape.dims[1]};
  kernel.input = type == FftType::kRfft                 ? Form::kReal
                 : computation.Parameters().size() == 2 ? Form::kSplit
                                                        : Form::kInterleaved;
  kernel.output = type == FftType::kIrfft                 ? Form::kReal
                  : computation.result_shape().is_tuple() ? Form::kSplit
                                                          : Form::kInterleaved;
  Module scratch;
  if (!kernel.IsSupported() || !Equivalent(scratch, computation, Describe(scratch, kernel))) {
    return std::nullopt;
  }
  return kernel;
}

}  // namespace xjitc
