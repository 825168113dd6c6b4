#include "ir/program/weights.h"

#include <algorithm>
#include <cstring>

#include <array>
#include <bit>
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "llvm/Support/xxhash.h"
#include "runtime_stub/abi.h"

namespace xjitc {
namespace {

constexpr int64_t kChunkElements = 1 << 20;
constexpr int64_t kAlignment = 256;

// Walks an array in the order of its transpose.
class TransposedReader {
 public:
  TransposedReader(const std::byte* elements, int64_t count, const WeightLayout& layout)
      : elements_(elements),
        dims_(layout.order.empty() ? Dims{count} : Pick(layout.split, layout.order)),
        strides_(layout.order.empty() ? Dims{1}
                                      : Pick(RowMajorStrides(layout.split), layout.order)),
        index_(dims_.size()) {}

  template <int kWidth>
  void Read(std::byte* to, int64_t count) {
    while (count > 0) {
      int64_t run = std::min(count, dims_.back() - index_.back());
      int64_t stride = strides_.back();
      const std::byte* from = elements_ + offset_ * kWidth;
      for (int64_t i = 0; i < run; ++i)
        std::memcpy(to + i * kWidth, from + i * stride * kWidth, kWidth);
      to += run * kWidth;
      count -= run;
      Advance(run);
    }
  }

 private:
  void Advance(int64_t steps) {
    for (size_t d = dims_.size(); d-- > 0; steps = 1) {
      offset_ += steps * strides_[d];
      if ((index_[d] += steps) < dims_[d]) return;
      offset_ -= std::exchange(index_[d], 0) * strides_[d];
    }
  }

  const std::byte* elements_;
  Dims dims_;
  Dims strides_;
  Dims index_;
  int64_t offset_ = 0;
};

// In place. A file may fill the spare bits of a byte with anything.
void Narrow(std::vector<std::byte>& bytes, ElementType type, bool packs) {
  int bits = BitWidth(type);
  size_t per_byte = packs ? 8 / bits : 1;
  auto mask = static_cast<std::byte>((1 << bits) - 1);
  for (size_t i = 0; i < bytes.size() / per_byte; ++i) {
    std::byte packed{};
    for (size_t j = 0; j < per_byte; ++j) packed |= (bytes[i * per_byte + j] & mask) << j * bits;
    bytes[i] = type == kPred ? static_cast<std::byte>(bytes[i] != std::byte()) : packed;
  }
  bytes.resize(bytes.size() / per_byte);
}

}  // namespace

bool WeightLayout::CanPack(const Shape& shape) {
  int bits = BitWidth(shape.type);
  return (bits == 2 || bits == 4) && shape.element_count() > 0 &&
         shape.element_count() * bits % BitWidth(kU32) == 0;
}

Shape WeightLayout::StoredShape(const Shape& shape) const {
  if (is_packed)
    return Shape::Array(kU32, {shape.element_count() * BitWidth(shape.type) / BitWidth(kU32)});
  return Shape::Array(shape.type, order.empty() ? shape.dims : Pick(split, order));
}

void LayOut(std::span<const std::byte> elements, const Shape& shape, const WeightLayout& layout,
            absl::FunctionRef<void(std::span<const std::byte>)> write) {
  constexpr std::array kReaders = {&TransposedReader::Read<1>, &TransposedReader::Read<2>,
                                   &TransposedReader::Read<4>, &TransposedReader::Read<8>,
                                   &TransposedReader::Read<16>};
  int width = ByteWidth(shape.type);
  TransposedReader reader(elements.data(), shape.element_count(), layout);
  std::vector<std::byte> chunk;
  for (int64_t left = shape.element_count(); left > 0; left -= kChunkElements) {
    int64_t count = std::min(left, kChunkElements);
    chunk.resize(count * width);
    (reader.*kReaders[std::countr_zero<unsigned>(width)])(chunk.data(), count);
    if (BitWidth(shape.type) < 8) Narrow(chunk, shape.type, layout.is_packed);
    write(chunk);
  }
}

void AssignOffsets(std::vector<StoredWeight>& weights) {
  int64_t end = sizeof(xjitc_weights_header);
  for (StoredWeight& weight : weights) {
    weight.offset = RoundUp(end, kAlignment);
    end = weight.offset + weight.size_bytes();
  }
}

int64_t FileBytes(const std::vector<StoredWeight>& weights) {
  return weights.back().offset + weights.back().size_bytes();
}

uint64_t LayoutDigest(const std::vector<StoredWeight>& weights) {
  std::string text;
  for (const auto& [key, array, layout, offset] : weights) {
    absl::StrAppendFormat(&text, "%s %s %d [%s] [%s] %d\n", array.name, array.shape.ToString(),
                          offset, absl::StrJoin(layout.split, ","),
                          absl::StrJoin(layout.order, ","), layout.is_packed);
  }
  return llvm::xxh3_64bits(text);
}

}  // namespace xjitc
