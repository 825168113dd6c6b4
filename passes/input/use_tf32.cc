#include "passes/input/use_tf32.h"

#include <algorithm>

#include "ir/analysis/index_map.h"

namespace xjitc {
namespace {

// Smaller ones would lose precision, and gain no speed.
constexpr int64_t kMinTerms = 16;
constexpr int64_t kMinResults = 1024;

void RoundFactors(auto* product) {
  if (product != nullptr && product->algorithm == DotAlgorithm::kUnset &&
      std::ranges::all_of(product->operand_precision,
                          [](Precision precision) { return precision == Precision::kDefault; })) {
    product->algorithm = DotAlgorithm::kTF32TF32F32;
  }
}

}  // namespace

void UseTf32(Module& module) {
  for (Computation& computation : module.computations) {
    auto is_f32 = [&](InstId id) { return computation[id].shape.type == kF32; };
    for (Instruction& op : computation.instructions) {
      if ((op.opcode != kDot && op.opcode != kConvolution) ||
          !std::ranges::all_of(op.operands, is_f32) || op.shape.element_count() < kMinResults ||
          Product(ReducedDims(computation, op)) < kMinTerms) {
        continue;
      }
      RoundFactors(std::get_if<DotAttrs>(&op.attrs));
      RoundFactors(std::get_if<ConvolutionAttrs>(&op.attrs));
    }
  }
}

}  // namespace xjitc
