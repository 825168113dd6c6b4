// Weights: arrays that runs only read, and that can therefore lie in whatever order suits the
// kernels.

#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/hlo/named_array.h"

namespace xjitc {

// The elements are seen as a row-major array of `split`, and stored transposed by `order`. With
// neither, they stay in their order.
struct WeightLayout {
  // Whether elements of `type` can fill words.
  static bool CanPack(const Shape& shape);

  bool IsPlain() const { return order.empty() && !is_packed; }
  Shape StoredShape(const Shape& shape) const;
  bool operator==(const WeightLayout&) const = default;

  Dims split;
  Dims order;
  bool is_packed = false;  // Elements narrower than a byte fill u32 words, the first one lowest.
};

// Gives `write` the stored form of `elements`, an array of `shape`, a few MiB at a time.
void LayOut(std::span<const std::byte> elements, const Shape& shape, const WeightLayout& layout,
            absl::FunctionRef<void(std::span<const std::byte>)> write);

// One array of a weight file.
struct StoredWeight {
  std::string key;   // What the file that the program was compiled with calls it.
  NamedArray array;  // As the first entry that takes it has it.
  WeightLayout layout;
  int64_t offset = 0;

  int64_t size_bytes() const { return layout.StoredShape(array.shape).size_bytes(); }
};

// The arrays follow an `xjitc_weights_header`, in their order.
void AssignOffsets(std::vector<StoredWeight>& weights);
int64_t FileBytes(const std::vector<StoredWeight>& weights);
// Of all that code relies on, which the values are not.
uint64_t LayoutDigest(const std::vector<StoredWeight>& weights);

}  // namespace xjitc
