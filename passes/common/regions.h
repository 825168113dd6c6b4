// The regions of a module are its entry and, at any depth, the bodies and conditions of its loops
// and the branches of its conditionals. This walks them, and reads the flat tuples that
// `flatten-tuples` leaves at their edges.

#pragma once

#include <optional>
#include <vector>

#include "ir/rewrite/rewrite.h"

namespace xjitc {

struct Region {
  ComputationId id;
  // The `while` or `conditional` that runs it. Neither is valid for the entry.
  ComputationId parent;
  InstId caller;
};

inline bool IsControlFlow(const Instruction& instruction) {
  return instruction.opcode == kWhile || instruction.opcode == kConditional;
}

inline const Computation& BodyOf(Tensor loop) {
  return loop.builder().module()[loop.attrs<WhileAttrs>().body];
}
inline const Computation& ConditionOf(Tensor loop) {
  return loop.builder().module()[loop.attrs<WhileAttrs>().condition];
}

// Visits each region after its parent, and lists them in that order. Regions that were shared are
// copied first, so that what is known about a caller holds inside.
std::vector<Region> ForEachRegion(Module& module, absl::FunctionRef<void(const Region&)> visit);

enum class RegionOrder : uint8_t { kOutermostFirst, kInnermostFirst };

// Applies `rule` to each flat `while` and `conditional`. It gives a `tuple` of the results, whose
// readers then take the elements directly.
void RewriteControlFlow(Module& module, RegionOrder order, Rule rule);
void RewriteControlFlow(Module& module, ComputationId region, Rule rule);  // In that one alone.
// Likewise for its loops, but not for those that `rule` itself builds.
void RewriteLoopsOnce(Module& module, ComputationId region, Rule rule);

// Whether it is a `while` or a `conditional` whose inputs and results are tuples of arrays, made by
// `tuple` instructions.
bool IsFlatControlFlow(const Module& module, const Computation& computation,
                       const Instruction& instruction);

// Which element of the region's parameter `id` reads, if it is such a read.
std::optional<int64_t> ElementRead(const Computation& region, InstId id);
// Whether `body` hands an element of the state on as it came.
bool IsUnchanged(const Computation& body, int64_t element);

// How often a loop's regions use each element of its state.
std::vector<int> CountReads(const Computation& body, const Computation& condition);

// Gives what stands for an instruction, from the copies of its operands, or nothing to copy it.
using Substitute = absl::FunctionRef<std::optional<Tensor>(InstId id, const Tensors& operands)>;

inline std::optional<Tensor> SubstituteNothing(InstId /*id*/, const Tensors& /*operands*/) {
  return std::nullopt;
}

// Copies `region`, with `elements` for those of its parameter. Gives its values by `InstId::index`.
Tensors CopyRegion(Builder& builder, const Computation& region, const Tensors& elements,
                   Substitute substitute = SubstituteNothing);
// Likewise, but gives its root alone.
inline Tensor InlineRegion(Builder& builder, const Computation& region, const Tensors& elements,
                           Substitute substitute = SubstituteNothing) {
  return CopyRegion(builder, region, elements, substitute)[region.root.index];
}

}  // namespace xjitc
