// Copies computations, within a module or into another.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/hlo/module.h"

namespace xjitc {

// What each cloned computation and instruction of one module became. Clones that share a map share
// their callees: a computation that the map already holds is not copied again.
struct CloneMap {
  struct Entry {
    ComputationId clone;
    // By the original's `InstId::index`. Invalid for an instruction that was left out.
    std::vector<InstId> instructions;
  };

  absl::flat_hash_map<ComputationId, Entry> computations;

  ComputationId operator[](ComputationId original) const { return computations.at(original).clone; }
  InstId Find(ComputationId original, InstId id) const {
    return computations.at(original).instructions[id.index];
  }
};

struct CloneOptions {
  // What takes the place of some instructions of the top computation; `std::nullopt` leaves one
  // out. A replacement refers to the original's instructions (earlier ones) and computations.
  absl::flat_hash_map<InstId, std::optional<Instruction>> replacements;
  InstId root;         // Of the original's instructions. The default is its root.
  std::string suffix;  // Added to the name of each cloned computation.
};

// Adds to `target`, which may be `source`, a copy of `original` and of all that it calls, and
// records them in `map` if there is one. Leaving out the root, or an instruction that another uses
// or control-depends on, is an error, after which `target` and `map` are as they were.
absl::StatusOr<ComputationId> CloneComputation(const Module& source, ComputationId original,
                                               Module& target, const CloneOptions& options = {},
                                               CloneMap* map = nullptr);

// Makes `instruction`, a copy of one in `source`, call clones of its callees in `target`.
void CloneCallees(const Module& source, Instruction& instruction, Module& target, CloneMap& map);

}  // namespace xjitc
