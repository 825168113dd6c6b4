// The two ways to fail. Bad input returns an `absl::Status` whose message is ready to print: the
// place, the fact and a way out. `CHECK` and `Bug` are for the compiler's own mistakes, and no
// input should reach one.

#pragma once

#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"

namespace xjitc {

// An input file. `text` is empty for a binary one, which has no lines to show.
struct Source {
  std::string name;
  std::string text;
};

// A byte of an input file, or the file as a whole, or nowhere.
struct Location {
  static constexpr size_t kWholeFile = static_cast<size_t>(-1);

  std::shared_ptr<const Source> source;
  size_t offset = kWholeFile;
};

inline Location WholeFile(std::string name) {
  return {std::make_shared<const Source>(Source{std::move(name)})};
}

// A message under construction. It converts to the `Status` or `StatusOr` that a function returns.
class [[nodiscard]] Diagnostic {
 public:
  // `severity` is "error", "warning" or "note".
  Diagnostic(const Location& location, absl::string_view severity, absl::string_view message);

  // Adds a way out.
  template <typename... Args>
  Diagnostic& Hint(const absl::FormatSpec<Args...>& format, const Args&... args) {
    text_ += "\nhint: " + absl::StrFormat(format, args...);
    return *this;
  }
  // Points at a second place, such as the other end of a channel.
  template <typename... Args>
  Diagnostic& Note(const Location& location, const absl::FormatSpec<Args...>& format,
                   const Args&... args) {
    text_ += "\n" + Diagnostic(location, "note", absl::StrFormat(format, args...)).text();
    return *this;
  }

  const std::string& text() const { return text_; }
  operator absl::Status() const { return absl::InvalidArgumentError(text_); }

 private:
  std::string text_;
};

// "FILE:LINE:COLUMN: error: message", then the line and a caret.
template <typename... Args>
Diagnostic ErrorAt(const Location& location, const absl::FormatSpec<Args...>& format,
                   const Args&... args) {
  return {location, "error", absl::StrFormat(format, args...)};
}

// An error that belongs to no file, such as a bad flag.
template <typename... Args>
Diagnostic Error(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return ErrorAt(Location{}, format, args...);
}

[[noreturn]] void ReportBug(absl::string_view message);

template <typename... Args>
[[noreturn]] void Bug(const absl::FormatSpec<Args...>& format, const Args&... args) {
  ReportBug(absl::StrFormat(format, args...));
}

}  // namespace xjitc

#define XJITC_QUOTE_TOKENS(x) #x
#define XJITC_QUOTE(x) XJITC_QUOTE_TOKENS(x)
#define XJITC_JOIN_TOKENS(a, b) a##b
#define XJITC_JOIN(a, b) XJITC_JOIN_TOKENS(a, b)

#define CHECK(...) \
  ((__VA_ARGS__)   \
       ? void()    \
       : ::xjitc::ReportBug(__FILE_NAME__ ":" XJITC_QUOTE(__LINE__) ": false: " #__VA_ARGS__))

#define RETURN_IF_ERROR(...)                                                 \
  do {                                                                       \
    if (absl::Status status_ = (__VA_ARGS__); !status_.ok()) return status_; \
  } while (false)

#define ASSIGN_OR_RETURN(lhs, ...) \
  XJITC_ASSIGN_OR_RETURN(XJITC_JOIN(status_or_, __LINE__), lhs, __VA_ARGS__)
#define XJITC_ASSIGN_OR_RETURN(result, lhs, ...) \
  auto result = (__VA_ARGS__);                   \
  if (!result.ok()) return result.status();      \
  lhs = *std::move(result)
