// Describes a step for the manifest and the profile.

#pragma once

#include "codegen/host/emit_module.h"
#include "passes/memory/buffer_plan.h"

namespace xjitc {

KernelSummary Summarize(const Module& module, const BufferPlan& plan, const Step& step);

}  // namespace xjitc
