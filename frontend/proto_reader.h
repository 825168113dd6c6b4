// Reads XLA's protos, in the binary or the text format. `proto/` holds their schema and the parts
// of the conversion.
//
// Four messages hold modules, and a file does not say which of them it is. So it is read as each,
// and must make sense as just one.

#pragma once

#include <string>
#include <vector>

#include "ir/hlo/module.h"

namespace xjitc {

enum class ProtoEncoding : uint8_t { kBinary, kText };

// XLA's names of the four messages.
std::vector<std::string> ModuleMessages();

// `message` is one of `ModuleMessages`, or empty for any of them. The result is verified. A file
// that is none of the four gives a `NotFound` error.
absl::StatusOr<ModuleGroup> ParseProto(Source source, ProtoEncoding encoding,
                                       absl::string_view message = "");

}  // namespace xjitc
