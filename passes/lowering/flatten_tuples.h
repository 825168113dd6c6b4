// Leaves only arrays in the signatures of the entry, loops, branches and custom calls.
//
// Each of them is wrapped in code that packs its old nested values into a flat tuple and unpacks
// them again; the packing then cancels against the tuples around it. Tokens and arrays without
// elements are made afresh on the other side, and the size of a dynamic dimension travels as a
// scalar of its own. Ops that merely forward a value (`copy`, `domain`...) disappear, as do
// control dependencies, since effects happen in the order listed.
//
// Afterwards a loop's operand and its body's root are `tuple` instructions, as are a branch's and
// the operand of an `opt-barrier`. Otherwise only `get-tuple-element` reads a tuple. Expects calls
// to be inlined.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status FlattenTuples(Module& module, const PassOptions& options);

}  // namespace xjitc
