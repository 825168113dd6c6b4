#include "cli/verdict.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "frontend/output_files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

namespace xjitc {
namespace {

using Json = nlohmann::ordered_json;

constexpr char kJunitStart[] = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite ";

std::string Describe(const std::optional<Tolerance>& tolerance) {
  if (!tolerance) return "no tolerance";
  return absl::StrFormat("rtol %.3g, atol %.3g%s", tolerance->relative, tolerance->absolute,
                         tolerance->ulp > 0 ? absl::StrFormat(", or %g ulp", tolerance->ulp) : "");
}

std::string Describe(const Comparison& result) {
  int64_t count = result.shape.element_count();
  std::string text =
      result.differing_count == 0
          ? "all match"
          : absl::StrFormat("%d of %d values differ; the worst, at [%s], is %s but should be %s",
                            result.differing_count, count, absl::StrJoin(result.worst_index, ","),
                            result.got, result.want);
  absl::StrAppendFormat(&text, " (%s)", Describe(result.tolerance));
  if (result.nan_count > 0) {
    absl::StrAppendFormat(&text, "; %d of %d are NaN on both sides", result.nan_count, count);
  }
  if (result.from_f64) {
    absl::StrAppendFormat(&text, "; at most %.3g from f64, and the reference %.3g",
                          result.from_f64->got, result.from_f64->want);
  }
  return text;
}

// JSON has no infinity.
Json JsonNumber(double number) { return std::isfinite(number) ? Json(number) : Json("inf"); }

// XML can hold neither control characters nor bytes that are not UTF-8.
std::string XmlText(const std::string& text) {
  std::string printable = absl::Utf8SafeCEscape(text);
  std::string escaped;
  llvm::raw_string_ostream stream(escaped);
  llvm::printHTMLEscaped(llvm::json::isUTF8(printable) ? printable : llvm::json::fixUTF8(printable),
                         stream);
  return escaped;
}

// `content` is empty for a case that passed.
std::string JunitCase(const std::string& program, const std::string& name,
                      const std::string& content) {
  return absl::StrFormat("  <testcase classname=\"%s\" name=\"%s\">%s</testcase>\n",
                         XmlText(program), name, content);
}

std::string JunitSuite(const std::string& program, const std::string& counts,
                       const std::string& cases) {
  return absl::StrFormat("%sname=\"%s\" %s>\n%s</testsuite>\n", kJunitStart, XmlText(program),
                         counts, cases);
}

}  // namespace

bool Verdict::passed() const {
  return std::ranges::all_of(results, [](auto& result) { return result.differing_count == 0; });
}

absl::StatusOr<std::string> Verdict::ToText() const {
  bool has_passed = passed();
  std::string lines;
  for (const Comparison& result : results) {
    if (!has_passed && result.differing_count == 0) continue;
    absl::StrAppendFormat(&lines, "\n  %s (%s): %s", result.name, result.shape.ToString(),
                          Describe(result));
  }
  if (has_passed) return absl::StrFormat("ok: the results match those of %s%s\n", reference, lines);
  Diagnostic error = Error("the results differ from those of %s%s", reference, lines);
  auto may_be_rounding = [](const Comparison& result) {
    return result.differing_count > 0 && result.tolerance && !result.from_f64;
  };
  if (std::ranges::none_of(results, may_be_rounding)) return error;
  return error.Hint("--compare-f64 says how far each side is from the program evaluated in f64");
}

std::string Verdict::ToJson() const {
  Json json = {{"version", 1},
               {"program", program},
               {"reference", reference},
               {"passed", passed()},
               {"results", Json::array()}};
  for (const Comparison& result : results) {
    Json entry = {{"name", result.name},
                  {"shape", result.shape.ToString()},
                  {"count", result.shape.element_count()},
                  {"differing", result.differing_count},
                  {"nan", result.nan_count}};
    if (const std::optional<Tolerance>& used = result.tolerance) {
      entry["tolerance"] = {{"rtol", used->relative}, {"atol", used->absolute}, {"ulp", used->ulp}};
    }
    if (result.from_f64) {
      entry["from_f64"] = {{"got", JsonNumber(result.from_f64->got)},
                           {"want", JsonNumber(result.from_f64->want)}};
    }
    if (result.differing_count > 0) {
      entry["worst"] = {{"index", result.worst_index}, {"got", result.got}, {"want", result.want}};
    }
    json["results"].push_back(std::move(entry));
  }
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

std::string Verdict::ToJunit() const {
  std::string cases;
  int failure_count = 0;
  for (const Comparison& result : results) {
    bool fails = result.differing_count > 0;
    failure_count += fails ? 1 : 0;
    cases +=
        JunitCase(program, result.name,
                  fails ? absl::StrFormat(R"(<failure message="%s"/>)", Describe(result)) : "");
  }
  return JunitSuite(program,
                    absl::StrFormat(R"(tests="%d" failures="%d")", results.size(), failure_count),
                    cases);
}

std::string JunitError(const std::string& program, absl::string_view message) {
  std::string error = absl::StrFormat(R"(<error message="%s"/>)", XmlText(std::string(message)));
  return JunitSuite(program, R"(tests="1" failures="0" errors="1")",
                    JunitCase(program, "run", error));
}

void WithdrawJunit(const std::string& path, const std::string& program, absl::string_view message) {
  if (!llvm::sys::fs::is_regular_file(path)) return;
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file || !(*file)->getBuffer().starts_with(kJunitStart)) return;
  if (!WriteFile(path, JunitError(program, message)).ok())
    std::ignore = llvm::sys::fs::remove(path);
}

}  // namespace xjitc
