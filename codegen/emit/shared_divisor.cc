#include "codegen/emit/shared_divisor.h"

#include <algorithm>
#include <bit>

#include "codegen/emit/float_bits.h"

namespace xjitc {
namespace {

constexpr int64_t kMinElements = 128;  // To repay the reciprocal.
// Other work hides the divider's time, and suffers from the test that takes its place.
constexpr int64_t kMaxVectorNodes = 4;

}  // namespace

bool PaysToShareDivisor(const Nest& nest, const Node& division, int vector_axis, Value x) {
  const Emitter& emitter = x.emitter();
  const CpuTarget& cpu = emitter.target().cpu;
  auto is_vector = [&](NodeId id) { return (nest[id].axes & AxisBit(vector_axis)) != 0; };
  // Intel's cores, which lack SSE4a, take 11 to 16 cycles to divide a register of AVX-512.
  bool is_intel = emitter.has_avx512() && !cpu.Has("sse4a");
  AxisSet inside = nest.LoopAxes() & ~(AxisBit(std::bit_width(nest[division.inputs[1]].axes)) - 1);
  return is_intel && (x.type() == kF32 || x.type() == kF64) &&
         x.lanes() * ByteWidth(x.type()) >= cpu.vector_bytes && (inside & AxisBit(vector_axis)) &&
         nest.PointCount(inside) >= kMinElements &&
         std::ranges::count_if(nest.order, is_vector) <= kMaxVectorNodes;
}

Value DivideByShared(Value x, Value d) {
  // Scaled up, neither a quotient nor its remainder can underflow.
  double scale = x.type() == kF32 ? 0x1p64 : 0x1p128;
  constexpr double kLargestDivisor = 0x1p40;
  Value size = Abs(d);
  Value is_moderate = size < kLargestDivisor;
  is_moderate = is_moderate & (size > 1 / kLargestDivisor);
  Value reciprocal = Select(is_moderate, 1 / size, kInfinity);
  Value scaled = x * scale;
  Value estimate = scaled * reciprocal;
  Value excess = Fma(estimate, size, -scaled);
  Value quotient = Fma(-excess, reciprocal, estimate);
  Value usual = quotient * CopySign(1 / scale, d);
  return x.emitter().Unless(~AllLanes(IsFinite(quotient)), usual, [&] { return x / d; });
}

}  // namespace xjitc
