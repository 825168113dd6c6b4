// How a value is spread over devices.

#pragma once

#include <cstdint>
#include <vector>

#include "ir/support/dims.h"

namespace xjitc {

// Readers expand the iota and named-axis forms into a list of devices.
struct Sharding {
  // Numbered as in XLA's OpSharding.
  enum class Kind : uint8_t {
    kReplicated,
    kMaximal,
    kTuple,
    kTiled,
    kManual,
    kUnknown,
    kUnreduced,
  };

  Kind kind = Kind::kReplicated;
  Dims tile_dims;  // Tiles along each dimension of the array, then along each of `last_tile_dims`.
  Dims devices;    // Row-major over `tile_dims`; of a maximal sharding, the one device.
  std::vector<Kind> last_tile_dims;
  std::vector<Sharding> leaves;  // Of a tuple.

  bool operator==(const Sharding&) const = default;
};

}  // namespace xjitc
