// Writes a plan for people, for programs and for Graphviz.

#pragma once

#include <string>

#include "ir/program/plan.h"

namespace xjitc {

std::string PlanToText(const Plan& plan);
// One JSON object. The manifest holds it too.
std::string PlanToJson(const Plan& plan);
std::string PlanToDot(const Plan& plan);

}  // namespace xjitc
