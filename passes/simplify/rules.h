// The families of rules, each in a file of its own. Each gives what replaces `op`, or nothing.

#pragma once

#include <optional>

#include "ir/rewrite/builder.h"

namespace xjitc {

class ConstantFolder;
struct Target;

std::optional<Tensor> SimplifyBroadcasts(Tensor op);
std::optional<Tensor> SimplifyViews(Tensor op);
std::optional<Tensor> SimplifyArithmetic(Tensor op);
std::optional<Tensor> SimplifyPowers(Tensor op, const Target& target);
std::optional<Tensor> SimplifyLogic(Tensor op);
std::optional<Tensor> SimplifyDynamicSlices(Tensor op);
std::optional<Tensor> SimplifyGatherAndScatter(Tensor op, ConstantFolder& constants);
std::optional<Tensor> SimplifyReductions(Tensor op);
std::optional<Tensor> SimplifyWindows(Tensor op);
std::optional<Tensor> SimplifySorts(Tensor op);
std::optional<Tensor> SimplifyContractions(Tensor op);
std::optional<Tensor> SimplifyRepeatedRows(Tensor op);

}  // namespace xjitc
