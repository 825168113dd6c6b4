// Says how a product would like its weights to lie: in panels of a few vectors, each contiguous,
// and with the terms that one word holds side by side.
//
// It follows the operand back through views, slices and dequantization, so the weights may be one
// layer of a stack, and their scales get a layout too.

#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/hlo/module.h"
#include "ir/program/weights.h"
#include "ir/target/target.h"

namespace xjitc {

struct LayoutWish {
  InstId source;
  WeightLayout layout;
  int64_t rows = 1;  // That share each weight. The fewer, the more the layout matters.
  bool is_quantized = false;
};

// None unless one operand of `product` is made of sources and constants alone.
std::vector<LayoutWish> WishesOf(const Computation& computation, const Instruction& product,
                                 const CpuTarget& target,
                                 absl::FunctionRef<bool(InstId)> is_source);

}  // namespace xjitc
