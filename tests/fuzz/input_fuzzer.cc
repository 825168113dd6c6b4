// Reads any bytes as HLO text or as a proto; the seeds decide which it explores. What is accepted
// must be written, in both formats, in a way that reads back as itself.

#include "absl/strings/match.h"
#include "frontend/parse_input.h"
#include "frontend/proto_writer.h"
#include "ir/analysis/verifier.h"
#include "ir/hlo/dot_graph.h"
#include "ir/hlo/printer.h"

namespace xjitc {
namespace {

void CheckReadsBack(const ModuleGroup& group,
                    absl::FunctionRef<std::string(const ModuleGroup&)> write) {
  std::string written = write(group);
  absl::StatusOr<ModuleGroup> read = ParseInput({"written", written});
  if (!read.ok()) Bug("%s", read.status().message());
  if (write(*read) != written) Bug("this:\n%s\nreads back as:\n%s", ToText(group), ToText(*read));
}

void Fuzz(std::string bytes) {
  absl::StatusOr<ModuleGroup> group = ParseInput({"input", std::move(bytes)});
  if (!group.ok()) return CHECK(absl::StrContains(group.status().message(), "error: "));
  if (!VerifySizesAreKnown(*group).ok()) return;
  CheckReadsBack(*group, [](const ModuleGroup& group) { return ToText(group); });
  CheckReadsBack(*group, [](const ModuleGroup& group) { return *ToProto(group); });
  ToDot(*group);
}

}  // namespace
}  // namespace xjitc

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  xjitc::Fuzz({bytes, size});
  return 0;
}
