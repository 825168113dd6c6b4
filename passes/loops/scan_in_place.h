// A `scan` takes its steps along the first dimension, so JAX transposes the sequences of a batch on
// their way into the loop and out of it. This has the trips read and write them as they lie:
//
//   u = transpose(x)                 while:
//   while:                      =>     y[:, t] = f(x[:, t])
//     v[t] = f(u[t])
//   y = transpose(v)
//
// For a CPU, and only where the rows that a trip takes stay long enough to fill vectors.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status ScanInPlace(Module& module, const PassOptions& options);

}  // namespace xjitc
