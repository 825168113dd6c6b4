// The SVD of a very tall matrix, as least squares and principal components need it.
//
// Each reflector of the plain method passes over the whole matrix. Here each block of rows gets a
// QR factorization of its own, in the cache and on any thread, and the SVD is that of the stacked
// triangles (Demmel, Grigori, Hoemmen and Langou, 2012).

#pragma once

#include "ir/calls/routines.h"
#include "ir/target/target.h"

namespace xjitc {

// Nothing for any other call. The workspaces among the results have other shapes than `call`'s.
std::optional<Tensors> SvdByBlocks(const RoutineCall& call, const CpuTarget& cpu,
                                   absl::FunctionRef<Tensors(const RoutineCall&)> build);

}  // namespace xjitc
