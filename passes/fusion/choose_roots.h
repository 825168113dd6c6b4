// Decides which values are written to memory, and which are computed wherever they are needed.
//
// It walks from the results to the parameters. By the time that it reaches a value, it knows every
// kernel that needs it and at which positions, and so how often each element would be computed if
// the value were not stored. Once is always fine. More is fine if the value is cheaper to compute
// again than to write and read back. Otherwise the value becomes the root of a kernel of its own.

#pragma once

#include <set>
#include <vector>

#include "ir/analysis/index_expr.h"
#include "ir/target/machine.h"
#include "passes/fusion/find_needs.h"
#include "passes/fusion/roles.h"

namespace xjitc {

// The most ops that a kernel is grown to, counting each position at which one is computed.
inline constexpr int64_t kMaxKernelSize = 800;

// How the kernel of one root reads a value in memory.
struct Read {
  enum class Kind : uint8_t {
    kAligned,   // At the very offset that it writes.
    kInner,     // Inside its `reduce`, at the offset of that op's operand.
    kPermuted,  // Each element once, in another order.
    kOther,
  };

  InstId value;
  InstId root;
  Kind kind = Kind::kOther;
};

// All by `InstId::index`.
struct Roots {
  std::vector<Role> roles;
  std::vector<bool> is_root;
  std::vector<bool> is_needed_outside;     // By something other than a nest's loads.
  std::vector<int64_t> kernel_sizes;       // Of each root.
  std::vector<std::vector<Read>> reads;    // By each root.
  std::vector<std::vector<Read>> readers;  // Of each value in memory.
  // Of each root: whether its indices could overflow in a kernel of another shape.
  std::vector<bool> is_intricate;
  // Of each root: whether it holds borders or parts that no reduction could cut apart.
  std::vector<bool> has_parts;

  bool is_in_memory(InstId id) const {
    return is_root[id.index] || roles[id.index] == Role::kOutside;
  }
};

// A kernel also reads the sizes that limit it. The values in `apart` get kernels of their own.
Roots ChooseRoots(const Computation& computation, const Machine& machine, const Needs& needs,
                  const std::set<InstId>& apart);

// The value whose need limits the kernel of `root`: itself, or its update.
InstId WrittenValue(const Computation& computation, InstId root);

// The array over whose elements the kernel of `root` runs: its result, or its update.
const Shape& WrittenShape(const Computation& computation, InstId root);

}  // namespace xjitc
