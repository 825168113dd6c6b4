#include "ir/kernel/fft_body.h"

#include <cmath>

#include "ir/kernel/butterfly.h"

namespace xjitc {
namespace {

// A vector of lines this long takes 512 KB, and so stays in a core's own cache.
constexpr int64_t kMaxPoints = 4096;
constexpr int64_t kMaxGpuLineBytes = 20 << 10;

}  // namespace

bool FftBody::IsSupported() const {
  if (is_real() && (length % 2 != 0 || inner != 1)) return false;
  return outer > 0 && inner > 0 && points() > 1 && points() <= kMaxPoints &&
         PrimeFactors(points()).back() <= kMaxPrimeRadix;
}

bool FftBody::FitsGpu() const {
  return IsSupported() && points() * 2 * ByteWidth(part_type) <= kMaxGpuLineBytes;
}

double FftBody::Flops() const {
  return 5 * static_cast<double>(outer * points() * inner) * std::log2(static_cast<double>(length));
}

}  // namespace xjitc
