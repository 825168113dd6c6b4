// Lists and names the arguments and results of a group.
//
// An array's path is the first of these that it has:
//   1. the module's frontend attribute `xjitc.argument.N` or `xjitc.result.N`, where N counts the
//      module's arrays;
//   2. the `op_name` that JAX gives a parameter, of which the instruction's name is only a part;
//   3. the name of its instruction. JAX's results have only the numbered names of their last ops,
//      which say nothing, so those are called `result` or `result_N`.
// Its name is the words of its path, joined by underscores. A repeat gets `_2`, `_3` and so on.

#pragma once

#include <vector>

#include "ir/hlo/module.h"
#include "ir/hlo/named_array.h"

namespace xjitc {

inline constexpr char kArgumentAttribute[] = "xjitc.argument.";
inline constexpr char kResultAttribute[] = "xjitc.result.";

// In the order of the C API.
struct GroupSignature {
  std::vector<NamedArray> arguments;
  std::vector<NamedArray> results;
};

GroupSignature SignatureOf(const ModuleGroup& group);

// Gives the arrays of a group that has been changed the names in `signature` again, by attributes.
void KeepNames(const GroupSignature& signature, ModuleGroup& group);

}  // namespace xjitc
