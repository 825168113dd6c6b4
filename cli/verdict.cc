#include "cli/verdict.h"

#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace xjitc {
namespace {

std::string Describe(const Comparison& result) {
  return absl::StrFormat("%d of %d values differ; the worst, at [%s], is %s but should be %s",
                         result.differing_count, result.shape.element_count(),
                         absl::StrJoin(result.worst_index, ","), result.got, result.want);
}

// XML can hold neither control characters nor bytes that are not UTF-8.
std::string XmlText(const std::string& text) {
  std::string printable = absl::Utf8SafeCEscape(text);
  std::string escaped;
  llvm::raw_string_ostream stream(escaped);
  llvm::printHTMLEscaped(llvm::json::isUTF8(printable) ? printable : llvm::json::fixUTF8(printable),
                         stream);
  return escaped;
}

}  // namespace

absl::Status Verdict::ToStatus() const {
  std::string lines;
  for (const Comparison& result : results) {
    if (result.differing_count == 0) continue;
    absl::StrAppendFormat(&lines, "\n  %s (%s): %s", result.name, result.shape.ToString(),
                          Describe(result));
  }
  if (lines.empty()) return absl::OkStatus();
  return Error("the results differ from those of %s%s", reference, lines);
}

std::string Verdict::ToJson() const {
  using Json = nlohmann::ordered_json;
  Json json = {{"version", 1},
               {"program", program},
               {"reference", reference},
               {"passed", ToStatus().ok()},
               {"results", Json::array()}};
  for (const Comparison& result : results) {
    Json entry = {{"name", result.name},
                  {"shape", result.shape.ToString()},
                  {"count", result.shape.element_count()},
                  {"differing", result.differing_count}};
    if (result.differing_count > 0) {
      entry["worst"] = {{"index", result.worst_index}, {"got", result.got}, {"want", result.want}};
    }
    json["results"].push_back(std::move(entry));
  }
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

std::string Verdict::ToJunit() const {
  std::string suite = XmlText(program);
  std::string cases;
  int failure_count = 0;
  for (const Comparison& result : results) {
    absl::StrAppendFormat(&cases, R"(  <testcase classname="%s" name="%s">)", suite, result.name);
    if (result.differing_count > 0) {
      absl::StrAppendFormat(&cases, R"(<failure message="%s"/>)", Describe(result));
      ++failure_count;
    }
    cases += "</testcase>\n";
  }
  return absl::StrFormat(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="%s" tests="%d" failures="%d">
%s</testsuite>
)",
                         suite, results.size(), failure_count, cases);
}

}  // namespace xjitc
