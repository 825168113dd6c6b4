// The body of a kernel that transforms arrays of shape [outer, length, inner] along their middle
// dimension.

#pragma once

#include "ir/hlo/attrs.h"

namespace xjitc {

struct FftBody {
  // How one side of the kernel holds its numbers.
  enum class Form : uint8_t {
    kReal,
    kSplit,        // Two arrays: the real parts and the imaginary ones.
    kInterleaved,  // One array, with a last dimension of 2.
  };

  FftType type = FftType::kFft;
  ElementType part_type = kF32;
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
  Form input = Form::kSplit;
  Form output = Form::kSplit;

  bool is_real() const { return type == FftType::kRfft || type == FftType::kIrfft; }
  bool is_inverse() const { return type == FftType::kIfft || type == FftType::kIrfft; }
  // The size of the complex transform that does the work.
  int64_t points() const { return is_real() ? length / 2 : length; }
  // Whether the back ends can emit it. A real transform must be even and along the last dimension.
  bool IsSupported() const;
  // Whether a line also fits in the shared memory of a block.
  bool FitsGpu() const;
  // By the usual count, 5 n log2(n) for each complex line.
  double Flops() const;
};

}  // namespace xjitc
