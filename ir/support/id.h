// Typed positions in a vector, so that an instruction's cannot stand in for a computation's.

#pragma once

#include <compare>
#include <cstdint>
#include <utility>

namespace xjitc {

template <typename Tag>
struct Id {
  int32_t index = -1;

  bool valid() const { return index >= 0; }
  auto operator<=>(const Id&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash state, Id id) {
    return Hash::combine(std::move(state), id.index);
  }
};

using InstId = Id<struct InstTag>;                // Within its computation.
using ComputationId = Id<struct ComputationTag>;  // Within its module.

}  // namespace xjitc
