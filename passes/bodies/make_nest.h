// Turns a kernel's fused computation into a nest.
//
// The kernel's results are the root, or the operands of a tuple there. All have the same number of
// elements, and one point of the parallel axes computes the same row-major offset of each. But:
//
// - A small `dynamic-update-slice` or a `scatter` of a parameter is done in place. The nest runs
//   over its update.
// - In a kernel that loops over a `reduce`, a result as large as that op's operand is stored from
//   inside the loop.

#pragma once

#include <optional>

#include "ir/kernel/nest.h"
#include "ir/rewrite/builder.h"

namespace xjitc {

// The most elements that a reduction may combine and still be written out in full.
inline constexpr int64_t kMaxUnrolledReduce = 8;
inline constexpr int64_t kMaxUnrolledWindow = 25;

// Of the index at which a value is computed. These are the limits of fusion.
struct Intricacy {
  double divided_terms = 128;
  double offset_magnitude = 0x1p59;
};

// Whether a nest should not compute `instruction` at `index`. Where reshapes that do not line up
// alternate with other moves, each round wraps the index in more divisions: its size doubles, and
// its numbers grow by the size of a dimension.
bool IsTooIntricate(const Computation& computation, const Instruction& instruction,
                    const Index& index, Intricacy most = {});

// Whether `instruction` is a reduction that needs a loop. A kernel's such loops have equal sizes.
bool NeedsReductionLoop(const Computation& computation, const Instruction& instruction);
// A copy of a dot or a convolution, marked so that it needs one however few its terms.
Tensor SumInLoop(Tensor op);

// Whether a kernel that ends in `instruction` writes only the updated elements. Other updates are
// computed element by element, like any op.
bool UpdatesInPlace(const Computation& computation, const Instruction& instruction);

// For each of the kernel's arrays, the parameter number whose buffer it must share, if any.
std::vector<std::optional<int>> InPlaceOperands(const Computation& kernel);

// The nest refers to `module`, which must outlive it.
Nest MakeNest(const Module& module, const Computation& kernel);
// The same for a kernel that fusion did not make. Gives nothing if the nest grows too large.
std::optional<Nest> TryToMakeNest(const Module& module, const Computation& kernel);

}  // namespace xjitc
