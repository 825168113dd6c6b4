// Updates an array in place where a program takes a row out, updates a little of it, and puts it
// back. A transformer does so with the cache of each layer, in one of three ways:
//
//   cache.at[layer].set(update(cache[layer]))
//   stack([update(row) for row in cache])
//   scan(lambda x, row: (..., update(row)), x, cache)
//
// Each would copy the whole cache, twice, for every token. What reads an updated row now reads it
// from the array.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status UpdateRowsInPlace(Module& module, const PassOptions& options);

}  // namespace xjitc
