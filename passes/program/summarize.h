// Describes a step for the manifest and the profile.

#pragma once

#include "ir/program/buffer_plan.h"

namespace xjitc {

std::string OriginOf(const Module& module, const Step& step);
StepSummary Summarize(const Module& module, const BufferPlan& plan, const Step& step);

}  // namespace xjitc
