// The names under which a module is written out. In memory a name may be any text and may repeat;
// XLA wants identifiers that are unique in the module.

#pragma once

#include <string>
#include <vector>

#include "ir/hlo/module.h"

namespace xjitc {

// `name`, with an underscore for each character that an identifier cannot have.
std::string ValidName(absl::string_view name);

// Names what the entry reaches. A name that is already valid and unique stays, and of several
// claims to one name the outermost computation's wins.
class UniqueNames {
 public:
  explicit UniqueNames(const Module& module);

  // The computations that have names, callees first.
  const std::vector<ComputationId>& order() const { return order_; }
  const std::string& Of(ComputationId id) const { return computations_[id.index]; }
  const std::string& Of(ComputationId computation, InstId id) const {
    return instructions_[computation.index][id.index];
  }

 private:
  std::vector<ComputationId> order_;
  std::vector<std::string> computations_;
  std::vector<std::vector<std::string>> instructions_;
};

}  // namespace xjitc
