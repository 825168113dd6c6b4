#include "passes/lowering/fft/fft_kernel.h"

#include <algorithm>
#include <cmath>

#include "ir/equivalence.h"
#include "ir/ops.h"
#include "passes/kernel.h"
#include "passes/lowering/complex/complex_math.h"
#include "passes/lowering/fft/butterfly.h"
#include "passes/lowering/values.h"

namespace xjitc {
namespace {

using Form = FftKernel::Form;

// A vector of lines this long takes 512 KB, and so stays in a core's own cache.
constexpr int64_t kMaxPoints = 4096;
constexpr int64_t kMaxGpuLineBytes = 20 << 10;

Computation Describe(Module& module, const FftKernel& kernel) {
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

bool FftKernel::IsSupported() const {
  if (is_real() && (length % 2 != 0 || inner != 1)) return false;
  return outer > 0 && inner > 0 && points() > 1 && points() <= kMaxPoints &&
         PrimeFactors(points()).back() <= kMaxPrimeRadix;
}

bool FftKernel::FitsGpu() const {
  return IsSupported() && points() * 2 * ByteWidth(part_type) <= kMaxGpuLineBytes;
}

double FftKernel::Flops() const {
  return 5 * static_cast<double>(outer * points() * inner) * std::log2(static_cast<double>(length));
}

Tensors CallFftKernel(const FftKernel& kernel, const Tensors& operands) {
  Builder& builder = operands[0].builder();
  Module& module = builder.module();
  ComputationId body = module.Add(Describe(module, kernel));
  Instruction fusion = {.opcode = kFusion,
                        .shape = module[body].result_shape(),
                        .attrs = FusionAttrs{FusionKind::kCustom, body},
                        .backend_config = kBlankKernelConfig};
  return Unpack(builder.Copy(fusion, operands));
}

std::optional<FftKernel> MatchFftKernel(const Computation& computation) {
  auto fft = std::ranges::find(computation.instructions, kFft, &Instruction::opcode);
  if (fft == computation.instructions.end() || fft->shape.rank() != 3) return std::nullopt;
  const auto& [type, lengths] = fft->as<FftAttrs>();
  FftKernel kernel = {type, RealType(fft->shape.type), fft->shape.dims[0], lengths.back(),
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
