// Which rows of a chain some tiles of one height take.

#pragma once

#include <cstdint>

namespace xjitc {

// The rows lie in `runs` runs of `length`, as the queries of attention do in its heads. In each
// run, `per_run` tiles follow one another from row `first` on.
struct Tiles {
  int64_t runs = 1;
  int64_t length = 1;
  int64_t first = 0;
  int64_t height = 1;
  int64_t per_run = 1;

  int64_t count() const { return runs * per_run; }
  int64_t rows() const { return runs * length; }
};

}  // namespace xjitc
