// The enums and small structs that attributes are made of. An enum that XLA's protos also have uses
// their numbers.

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/support/dims.h"

namespace xjitc {

enum class Direction : uint8_t { kEq, kNe, kLt, kLe, kGt, kGe };
// The default is the one that the operands' type implies.
enum class CompareType : uint8_t { kDefault, kFloat, kTotalOrder, kSigned, kUnsigned };
// What newer XLA states in place of a type. Readers turn all but the last into one. In the weak
// order the two zeros are equal, and so are all NaNs, which come after infinity.
enum class CompareOrder : uint8_t { kDefault, kPartial, kTotal, kWeak };
enum class Precision : uint8_t { kDefault, kHigh, kHighest };
enum class DotAlgorithm : uint8_t {
  kUnset,
  kAnyF8AnyF8F32,
  kAnyF8AnyF8F32FastAccum,
  kF16F16F16,
  kF16F16F32,
  kBF16BF16BF16,
  kBF16BF16F32,
  kBF16BF16F32X3,
  kBF16BF16F32X6,
  kTF32TF32F32,
  kTF32TF32F32X3,
  kF32F32F32,
  kF64F64F64,
  kBF16BF16F32X9,
  kBF16BF16FP8X3,
  kBF16BF16FP8X4,
};
enum class FactorSide : uint8_t { kLhs, kRhs };
enum class FftType : uint8_t { kFft, kIfft, kRfft, kIrfft };
enum class MatrixTranspose : uint8_t { kNoTranspose = 1, kTranspose, kAdjoint };
enum class RngDistribution : uint8_t { kUniform = 1, kNormal };
enum class RngAlgorithm : uint8_t { kDefault, kThreeFry, kPhilox };
enum class ShuffleMode : uint8_t { kRotate };
enum class FusionKind : uint8_t { kLoop, kInput, kOutput, kCustom };
enum class CustomCallApi : uint8_t {
  kUnspecified,
  kOriginal,
  kStatusReturning,
  kStatusReturningUnified,
  kTypedFfi,
};

struct SliceDimension {
  int64_t start = 0;
  int64_t limit = 0;
  int64_t stride = 1;

  bool operator==(const SliceDimension&) const = default;
};

struct PadDimension {
  int64_t low = 0;
  int64_t high = 0;
  int64_t interior = 0;

  bool operator==(const PadDimension&) const = default;
};

struct WindowDimension {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t padding_low = 0;
  int64_t padding_high = 0;
  int64_t base_dilation = 1;    // `lhs_dilate` in text.
  int64_t window_dilation = 1;  // `rhs_dilate` in text.
  bool reversal = false;

  bool operator==(const WindowDimension&) const = default;
};
using Window = std::vector<WindowDimension>;

// Which dimension of each array plays which part. Spatial ones are in the order of the window.
struct ConvolutionLabels {
  int64_t input_batch = 0;
  int64_t input_feature = 0;
  Dims input_spatial;
  int64_t kernel_input_feature = 0;
  int64_t kernel_output_feature = 0;
  Dims kernel_spatial;
  int64_t output_batch = 0;
  int64_t output_feature = 0;
  Dims output_spatial;

  bool operator==(const ConvolutionLabels&) const = default;
};

// A factor that stores only `kept` elements of each `group_size` along `dimension`. The others are
// zero. The elements of a group lie `stride` apart, so that as many groups interleave.
struct Sparsity {
  FactorSide factor = FactorSide::kLhs;
  int64_t kept = 1;
  int64_t group_size = 1;
  int64_t dimension = 0;
  int64_t stride = 1;
  int64_t indices_operand = 0;  // Has the place of each stored element within its group.

  bool operator==(const Sparsity&) const = default;
};

// A factor whose elements stand for (element - zero point) * scale, with one of each for a block.
// The lists are empty, or have an entry for each dimension.
struct BlockScaling {
  FactorSide factor = FactorSide::kLhs;
  int64_t scale_operand = 0;
  std::optional<int64_t> zero_point_operand;
  // Where not 0, a block is made of runs of `steps` elements that start `strides` apart.
  Dims strides;
  Dims steps;
  Dims block_sizes;  // By default, the scales divide the factor evenly.

  bool operator==(const BlockScaling&) const = default;
};

// How near a math function must come to the exact result. The three tolerances add up.
struct ResultAccuracy {
  bool is_highest = false;  // As near as it can, in place of the tolerances.
  double absolute = 0;
  double relative = 0;
  int64_t ulps = 0;

  bool operator==(const ResultAccuracy&) const = default;
};

// A part of the result that may share the buffer of a part of an operand.
struct OperandAlias {
  Dims output_index;
  int64_t operand = 0;
  Dims operand_index;

  bool operator==(const OperandAlias&) const = default;
};

// Readers expand the iota and mesh forms. No groups means one group of all.
struct ReplicaGroups {
  std::vector<Dims> groups;

  bool operator==(const ReplicaGroups&) const = default;
};

}  // namespace xjitc
