// Hopper's `wgmma`. Each warp of a group computes its own 16 rows, at once.

#include <algorithm>
#include <cstring>

#include "tests/fake_cuda/ptx/halves.h"
#include "tests/fake_cuda/ptx/lift.h"

namespace fake_cuda {
namespace {

constexpr int kStepBytes = 32;

enum class Factor : uint8_t { kHalf, kBrainFloat, kTf32, kByte };

struct Product {
  int element_bytes() const {
    return factor == Factor::kTf32 ? 4 : factor == Factor::kByte ? 1 : 2;
  }
  int depth() const { return kStepBytes / element_bytes(); }

  float Widen(const uint8_t* bytes) const {
    uint32_t bits = 0;
    std::memcpy(&bits, bytes, element_bytes());
    if (factor == Factor::kHalf) return Half::Widen(bits);
    if (factor == Factor::kBrainFloat) return BrainFloat::Widen(bits);
    return factor == Factor::kTf32 ? FromBits<float>(bits & 0xFFFFE000) : static_cast<int8_t>(bits);
  }

  Factor factor;
  std::vector<Register> sums;
  std::vector<Register> left;  // A descriptor, or four fragments.
  Register right;
  Register is_left_turned;
  Register is_right_turned;
  bool adds = true;  // To what the sums hold.
};

using Line = std::array<float, kStepBytes>;

// Of the matrix that `descriptors` give.
std::vector<Line> ReadLines(Warp& warp, const Product& product, const Lanes& descriptors,
                            bool is_turned, int first, int count) {
  uint64_t descriptor = descriptors[0];
  uint64_t mode = descriptor >> 62;
  Require(std::ranges::count(descriptors, descriptor) == kWarpSize && mode != 0 &&
              (descriptor & 0x3FFFC000C000C000) == 0,
          CUDA_ERROR_NOT_SUPPORTED, "descriptors that differ, or have no plain swizzle");
  auto field = [&](int position) { return (descriptor >> position & 0x3FFF) * 16; };
  uint64_t pitch = 256 >> mode;
  int size = product.element_bytes();
  int run = 16 / size;
  std::vector<Line> lines(count);
  auto read_run = [&](uint64_t line, uint64_t byte) {
    uint64_t address = field(0) + byte / pitch * field(16) + line / 8 * field(32) +
                       line % 8 * pitch + byte % pitch;
    return warp.FindForWarpGroup(address ^ (address >> 7) % (pitch / 16) * 16);
  };
  for (int row = 0; row < count; row += is_turned ? run : 1) {
    for (int k = 0; k < product.depth(); k += is_turned ? 1 : run) {
      const uint8_t* bytes =
          is_turned ? read_run(k, (first + row) * size) : read_run(first + row, k * size);
      for (int i = 0; i < run; ++i)
        (is_turned ? lines[row + i][k] : lines[row][k + i]) = product.Widen(bytes + i * size);
    }
  }
  return lines;
}

std::vector<Line> ReadFragments(const Warp& warp, const Product& product) {
  std::vector<Line> lines(16);
  int size = product.element_bytes();
  for (int part = 0; part < 4; ++part) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const auto* word = reinterpret_cast<const uint8_t*>(&warp.In(product.left[part])[lane]);
      for (int byte = 0; byte < 4; byte += size) {
        lines[part % 2 * 8 + lane / 4][(part / 2 * 16 + lane % 4 * 4 + byte) / size] =
            product.Widen(word + byte);
      }
    }
  }
  return lines;
}

// `ptxas` may take the registers of fragments for other values once the product has read them. It
// makes zeros anew for each use.
void SpoilFragments(Warp& warp, const Product& product) {
  Lanes spoiled;
  spoiled.fill(~uint32_t{0});
  for (Register fragment : product.left) {
    if (product.left.size() > 1 && fragment >= 0 && warp.In(fragment) != Lanes{})
      warp.Write(fragment, spoiled, kAllLanes);
  }
}

void Multiply(Warp& warp, const Product& product) {
  warp.CountTensorInstruction();
  auto is_set = [&](Register flag) { return warp.In(flag)[0] != 0; };
  std::vector<Line> a = product.left.size() > 1
                            ? ReadFragments(warp, product)
                            : ReadLines(warp, product, warp.In(product.left[0]),
                                        is_set(product.is_left_turned), warp.number() % 4 * 16, 16);
  std::vector<Line> b = ReadLines(warp, product, warp.In(product.right),
                                  is_set(product.is_right_turned), 0, 2 * product.sums.size());
  for (size_t i = 0; i < product.sums.size(); ++i) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const Line& row = a[lane / 4 + i % 4 / 2 * 8];
      const Line& column = b[i / 4 * 8 + lane % 4 * 2 + i % 2];
      uint64_t& bits = warp.At(product.sums[i], lane);
      if (!product.adds) bits = 0;
      bool wraps = product.factor == Factor::kByte;
      float sum = wraps ? 0 : FromBits<float>(bits);
      for (int k = 0; k < product.depth(); ++k) sum = std::fma(row[k], column[k], sum);
      bits = wraps ? static_cast<uint32_t>(bits + static_cast<int32_t>(sum)) : ToBits(sum);
    }
  }
}

Step* DecodeProduct(Statement& statement) {
  Product product = {.factor = Factor::kTf32,
                     .sums = statement.operand(0).registers,
                     .left = statement.operand(1).registers,
                     .right = statement[2],
                     .is_left_turned = statement.Constant(0),
                     .is_right_turned = statement.Constant(0)};
  if (!statement.Take("tf32")) {
    Type type = statement.type(1);
    if (type.bits == 8 && !type.is_signed()) return nullptr;
    product.factor = type.bits == 8                    ? Factor::kByte
                     : type.kind == Type::Kind::kFloat ? Factor::kHalf
                                                       : Factor::kBrainFloat;
  }
  size_t scales_end = product.factor == Factor::kByte ? 4 : 6;
  product.adds = statement[3] != statement.Constant(0);
  if (statement[3] >= 0) return nullptr;
  for (size_t i = 4; i < scales_end; ++i) {
    if (statement[i] != statement.Constant(1)) return nullptr;
  }
  if (product.element_bytes() == 2) {
    if (product.left.size() == 1) product.is_left_turned = statement[scales_end];
    product.is_right_turned = statement.operands.back().registers[0];
  }
  if (!statement.Take("m64n" + std::to_string(2 * product.sums.size()) + "k" +
                      std::to_string(product.depth()))) {
    return nullptr;
  }
  return &statement.EmitClosure([product](Warp& warp) {
    Multiply(warp, product);
    SpoilFragments(warp, product);
  });
}

}  // namespace

bool DecodeWarpGroup(Statement& statement) {
  if (statement.name() != "wgmma") return false;
  Step* step = nullptr;
  if (statement.Take("mma_async")) {
    step = DecodeProduct(statement);
  } else if (statement.Take("commit_group")) {
    step = &statement.EmitClosure([](Warp& warp) { warp.CommitProducts(); });
  } else if (statement.Take("wait_group")) {
    step = &statement.EmitClosure(
        [pending = statement[0]](Warp& warp) { warp.AwaitProducts(warp.In(pending)[0]); });
  } else if (statement.Take("fence")) {
    step = &statement.Emit(nullptr, {});
  }
  if (step == nullptr || !statement.Take("sync") || !statement.Take("aligned")) return false;
  step->kind = Step::Kind::kCollective;
  step->members = statement.Constant(kAllLanes);
  return true;
}

}  // namespace fake_cuda
