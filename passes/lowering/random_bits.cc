#include "passes/lowering/random_bits.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc {
namespace {

using Words = std::array<Tensor, 2>;  // The u32 halves of a u64, low first.

struct Draw {
  Tensor bits;  // u32 or u64.
  int64_t block_count;
};

Words Split(Tensor x) { return {Convert(x, kU32), Convert(x >> 32, kU32)}; }

Tensor Combine(Tensor low, Tensor high) {
  Tensor shifted = Convert(high, kU64) << 32;
  return Convert(low, kU64) | shifted;
}

// Takes from `parts` in turn along `dimension`, until it has `size` elements.
Tensor Interleave(Tensors parts, int64_t dimension, int64_t size) {
  Dims dims = parts[0].dims();
  dims[dimension] *= std::ssize(parts);
  for (Tensor& part : parts) part = ExpandDims(part, dimension + 1);
  return SliceInDim(Reshape(Concatenate(parts, dimension + 1), dims), dimension, 0, size);
}

// The low and high halves of a 128-bit sum.
std::array<Tensor, 2> Add128(Tensor low, Tensor high, TensorOrNumber addend) {
  Tensor sum = low + addend;
  return {sum, high + Convert(sum < low, kU64)};
}

std::array<Tensor, 4> Philox(Words key, std::array<Tensor, 4> x) {
  constexpr uint32_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
  constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};
  for (int round = 0; round < 10; ++round) {
    x = {Binary(kMulhi, x[2], kMultipliers[1]) ^ x[1] ^ key[0], x[2] * kMultipliers[1],
         Binary(kMulhi, x[0], kMultipliers[0]) ^ x[3] ^ key[1], x[0] * kMultipliers[0]};
    key = {key[0] + kKeySteps[0], key[1] + kKeySteps[1]};
  }
  return x;
}

Draw DrawThreefry(Tensor key, Tensor counter, const Dims& dims, bool wide) {
  auto draw = [&](const Dims& blocks) {
    Words key_words = Split(key);
    return Threefry(key_words, Split(LinearIota(key.builder(), kU64, blocks) + counter));
  };
  if (wide || dims.empty()) {
    auto [low, high] = draw(dims);
    return {wide ? Combine(low, high) : low, Product(dims)};
  }
  // A block's two words are neighbours along the first even dimension, or else the largest.
  auto halved = std::ranges::find_if(dims, [](int64_t size) { return size % 2 == 0; });
  if (halved == dims.end()) halved = std::ranges::max_element(dims);
  int64_t dimension = halved - dims.begin();
  Dims blocks = dims;
  blocks[dimension] = CeilDiv(*halved, 2);
  auto [low, high] = draw(blocks);
  return {Interleave({low, high}, dimension, *halved), Product(blocks)};
}

Draw DrawPhilox(Tensor key, Tensor counter, const Dims& dims, bool wide) {
  int64_t block_count = CeilDiv(Product(dims), wide ? 2 : 4);
  Tensor offsets = Iota(key.builder(), kU64, {block_count}, 0);
  Tensor first_low = ElementOf(counter, 0);
  auto [low, high] = Add128(first_low, ElementOf(counter, 1), offsets);
  Words low_words = Split(low), high_words = Split(high);
  auto x = Philox(Split(key), {low_words[0], low_words[1], high_words[0], high_words[1]});
  Tensors parts =
      wide ? Tensors{Combine(x[0], x[1]), Combine(x[2], x[3])} : Tensors(x.begin(), x.end());
  return {Reshape(Interleave(parts, 0, Product(dims)), dims), block_count};
}

// Bits that no other draw of the program gives.
Tensor FreshBits(Builder& builder, const Dims& dims, bool wide) {
  Tensor counter =
      builder.Op(kRngGetAndUpdateState, {}, RngStateAttrs{Product(dims)}, Shape::Array(kU64, {2}));
  return DrawPhilox(Scalar(builder, kU64, 0), counter, dims, wide).bits;
}

// In [0, 1), as f32 or f64.
Tensor FreshFraction(Builder& builder, ElementType type, const Dims& dims) {
  int digits =
      type == kF64 ? std::numeric_limits<double>::digits : std::numeric_limits<float>::digits;
  Tensor bits = FreshBits(builder, dims, type == kF64);
  return Convert(bits >> (BitWidth(type) - digits), type) * std::ldexp(1.0, -digits);
}

}  // namespace

Words Threefry(Words key, Words block) {
  constexpr int kRotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
  constexpr uint32_t kParity = 0x1BD11BDA;
  Tensor schedule[] = {key[0], key[1], key[0] ^ key[1] ^ kParity};
  Tensor a = block[0] + schedule[0];
  Tensor b = block[1] + schedule[1];
  for (int group = 0; group < 5; ++group) {
    for (int rotation : kRotations[group % 2]) {
      a = a + b;
      Tensor upper = b << rotation;
      b = (upper | b >> (32 - rotation)) ^ a;
    }
    a = a + schedule[(group + 1) % 3];
    b = b + (schedule[(group + 2) % 3] + (group + 1));
  }
  return {a, b};
}

Tensor AdvanceCounter(Tensor counter, int64_t delta) {
  Tensor old_low = SliceInDim(counter, 0, 0, 1);
  auto [low, high] = Add128(old_low, SliceInDim(counter, 0, 1, 2), delta);
  return Concatenate({low, high}, 0);
}

Tensor DecomposeRngBitGenerator(Tensor op) {
  Tensor state = op.operand(0);
  Shape shape = op.shape().Leaves().back();
  int width = BitWidth(shape.type);
  int64_t size = state.dim(0);
  bool threefry = op.attrs<RngBitGeneratorAttrs>().algorithm == RngAlgorithm::kThreeFry;
  int64_t counter_size = threefry || size == 2 ? 1 : 2;
  // Where the state has no high half for the counter, the key stands in for it.
  Tensor key = SliceInDim(state, 0, 0, 1);
  Tensor counter = counter_size == 2 ? SliceInDim(state, 0, 1, 3)
                                     : Concatenate({SliceInDim(state, 0, 1, 2), key}, 0);
  Tensor key_word = Reshape(key, {});
  Draw draw = threefry ? DrawThreefry(key_word, ElementOf(counter, 0), shape.dims, width == 64)
                       : DrawPhilox(key_word, counter, shape.dims, width == 64);
  Tensor advanced = SliceInDim(AdvanceCounter(counter, draw.block_count), 0, 0, counter_size);
  state = Concatenate({key, advanced, SliceInDim(state, 0, 1 + counter_size, size)}, 0);
  Tensor bits = BitcastConvert(Convert(draw.bits, UnsignedType(width)), shape.type);
  return op.shape().is_tuple() ? MakeTuple(op.builder(), {state, bits}) : bits;
}

Tensor DecomposeRng(Tensor op) {
  Builder& builder = op.builder();
  bool normal = op.attrs<RngAttrs>().distribution == RngDistribution::kNormal;
  ElementType type = !IsFloat(op.type()) ? kU64 : op.type() == kF64 ? kF64 : kF32;
  Tensor a = Convert(op.operand(0), type);
  Tensor b = Convert(op.operand(1), type);
  if (type == kU64) {
    Tensor bits = FreshBits(builder, op.dims(), /*wide=*/true);
    return Convert(a + bits % Max(b - a, 1), op.type());
  }
  Tensor u = FreshFraction(builder, type, op.dims());
  if (normal) {  // Box-Muller.
    Tensor radius = Sqrt(Log(1 - u) * -2);
    Tensor angle = FreshFraction(builder, type, op.dims()) * (2 * std::numbers::pi);
    return Convert(Unary(kCos, angle) * radius * b + a, op.type());
  }
  // Rounding must not reach the upper bound.
  Tensor value = Convert(u * (b - a) + a, op.type());
  return Select(value < op.operand(1), value, op.operand(0));
}

}  // namespace xjitc
