// The runtime's linear algebra routines, as custom calls. `runtime_stub/linalg/routines.def` says
// what each computes.

#pragma once

#include <optional>
#include <string>

#include "absl/strings/match.h"
#include "ir/rewrite/builder.h"

namespace xjitc {

enum class Routine : uint8_t {
#define XJITC_ROUTINE(name, ...) k##name,
#include "runtime_stub/linalg/routines.def"
#undef XJITC_ROUTINE
};

// Among the results of `kGesvdThin` and `kGesvdFull`. The workspace of the vectors follows.
inline constexpr int64_t kLeftVectors = 8;
inline constexpr int64_t kRightVectors = 9;

// Whether a custom call's `target` is such a routine. It then stands for an
// `xjitc_function` in the runtime, which has no effect but its results.
inline bool IsLinearAlgebraRoutine(absl::string_view target) {
  return absl::StartsWith(target, "xjitc_v1_linalg_") ||
         absl::StartsWith(target, "xjitc_v1_lapack_");
}

inline bool CallsRoutine(const Instruction& instruction) {
  return instruction.opcode == kCustomCall &&
         IsLinearAlgebraRoutine(instruction.as<CustomCallAttrs>().target);
}

// One use of a routine. Its arrays have one batch dimension, and its matrices are not transposed.
struct RoutineCall {
  Routine routine;
  Tensors operands;
  std::string options;

  bool Has(absl::string_view option) const { return absl::StrContains(options, option); }
  std::vector<Shape> ResultShapes() const;
};

// Builds the custom call, and gives its results.
Tensors CallRuntime(const RoutineCall& call);

// The results that the runtime needs of `call`. Optimized HLO that users have stored may give
// `gesvd` a smaller workspace.
Shape ResultsToday(const Instruction& call, const std::vector<Shape>& operands);

// With this option, the batch is the last dimension of each array instead of the first.
inline constexpr char kBatchLastOption[] = "batch-last";
bool HasBatchLast(const Instruction& call);
// Whether the routine of `call` takes that option on `operands`, which have the batch first.
bool CanTakeBatchLast(const Instruction& call, const std::vector<Shape>& operands);

// The operand of which a routine's first result starts as a copy, unless they share their memory.
std::optional<int64_t> OperandWorkedOn(const Instruction& call);

// The routine of a custom call, if its shapes fit. Complex arrays may be interleaved pairs.
absl::StatusOr<Routine> MatchRoutine(const Instruction& call, const std::vector<Shape>& operands);

// How many dimensions each operand and each result has, besides the batch.
std::pair<Dims, Dims> OwnRanks(Routine routine);

// Whether `shapes` are the arrays that a signature in the notation of `routines.def` describes,
// each after `batch_rank` dimensions that they share.
bool FitsSignature(absl::string_view signature, const std::vector<Shape>& shapes,
                   int64_t batch_rank);

}  // namespace xjitc
