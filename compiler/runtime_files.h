// The runtime as it travels inside the compiler: its sources, and an archive for each target that
// the build could compile it for. `cmake/embed.cmake` writes the table.

#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ir/support/error.h"

namespace xjitc {

struct RuntimeFile {
  std::string_view name;  // "runtime_stub/xjitc.h", or "x86_64-linux-gnu.a".
  std::string_view content;
};

std::span<const RuntimeFile> RuntimeFiles();

std::string_view RuntimeHeader();
absl::StatusOr<std::string_view> RuntimeArchive(const std::string& triple);
// The object of the MPI transport. Empty if the build found no MPI for that target.
std::string_view MpiTransport(const std::string& triple);

// Debian's name for a triple, without a vendor: "x86_64-linux-gnu".
std::string Multiarch(const std::string& triple);

}  // namespace xjitc
