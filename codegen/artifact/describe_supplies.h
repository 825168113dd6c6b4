// Writes the tables that tell the runtime where an entry's weights lie, and what follows from its
// sizes.

#pragma once

#include "codegen/artifact/compiled_program.h"
#include "codegen/artifact/object_builder.h"

namespace xjitc {

// An `xjitc_weight_file`, and an `xjitc_ranged_sizes`.
ObjectBuilder::Address DescribeWeights(const CompiledProgram& program, const Plan& plan,
                                       ObjectBuilder& object);
ObjectBuilder::Address DescribeSizes(const Plan& plan, ObjectBuilder& object);

}  // namespace xjitc
