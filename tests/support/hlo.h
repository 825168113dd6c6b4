// HLO text as a test's input.

#pragma once

#include "ir/hlo/module.h"

namespace xjitc {

// The one module of `text`, which must be valid.
Module ParseModule(absl::string_view text);

}  // namespace xjitc
