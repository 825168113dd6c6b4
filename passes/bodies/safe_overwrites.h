// Which of its operands a nest may write a result over.

#pragma once

#include <set>

#include "ir/hlo/aliases.h"
#include "ir/kernel/nest.h"

namespace xjitc {

// The pairs that may share a buffer, since the nest reads no element that it has overwritten.
std::set<Overwrite> SafeOverwrites(const Nest& nest);

}  // namespace xjitc
