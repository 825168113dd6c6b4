#include "ir/hlo/text/scanner.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "absl/strings/charconv.h"
#include "absl/strings/escaping.h"
#include "ir/hlo/text/syntax.h"

namespace xjitc {
namespace {

// The parsers recurse only inside brackets, so this bounds their stack.
constexpr int kMaxBracketDepth = 256;
constexpr size_t kMaxQuotedBytes = 40;

const char* SkipWord(const char* from) {
  while (IsNameCharacter(*from)) ++from;
  return from;
}

}  // namespace

Scanner::Scanner(std::shared_ptr<const Source> source)
    : source_(std::move(source)),
      begin_(source_->text.c_str()),
      end_(begin_ + source_->text.size()),
      next_(begin_) {
  Take(begin_);
}

void Scanner::Fail(absl::Status error) {
  status_.Update(std::move(error));
  next_ = last_end_ = end_;
}

void Scanner::FailExpected(absl::string_view what) {
  if (AtEnd()) return FailAt(last_end_ - begin_, "expected %s, but the text ends here", what);
  if (next_[0] == '/' && next_[1] == '*') return FailAt(offset(), "this comment has no end");
  absl::string_view found(next_, SkipWord(next_ + 1) - next_);
  if (!IsNameCharacter(*next_) && *next_ != '%') found = found.substr(0, 1);
  FailAt(offset(), "expected %s, but found `%s`", what,
         absl::CHexEscape(found.substr(0, kMaxQuotedBytes)));
}

absl::string_view Scanner::TextSince(size_t offset) const {
  return {begin_ + offset,
          static_cast<size_t>(std::max(last_end_, begin_ + offset) - begin_) - offset};
}

const char* Scanner::SkipSpace(const char* from) const {
  while (true) {
    while (*from == ' ' || (*from >= '\t' && *from <= '\r')) ++from;
    if (*from != '/' || (from[1] != '/' && from[1] != '*')) return from;
    bool to_end_of_line = from[1] == '/';
    size_t length = absl::string_view(from, end_ - from).find(to_end_of_line ? "\n" : "*/", 2);
    if (length == absl::string_view::npos) return to_end_of_line ? end_ : from;
    from += length + (to_end_of_line ? 1 : 2);
  }
}

absl::string_view Scanner::Take(const char* end) {
  absl::string_view token(next_, end - next_);
  last_end_ = end;
  next_ = SkipSpace(end);
  return token;
}

absl::string_view Scanner::PeekWord() const {
  return {next_, static_cast<size_t>(SkipWord(next_) - next_)};
}

char Scanner::PeekSecond() const {
  if (AtEnd()) return '\0';
  bool is_name = IsNameCharacter(*next_) || *next_ == '%';
  return *SkipSpace(is_name ? SkipWord(next_ + 1) : next_ + 1);
}

bool Scanner::Accept(char mark) {
  if (*next_ != mark) return false;
  Take(next_ + 1);
  return true;
}

bool Scanner::Accept(absl::string_view marks) {
  if (std::strncmp(next_, marks.data(), marks.size()) != 0) return false;
  Take(next_ + marks.size());
  return true;
}

bool Scanner::AcceptWord(absl::string_view word) { return PeekWord() == word && Accept(word); }

void Scanner::Expect(char mark) {
  if (!Accept(mark)) FailExpected(absl::StrFormat("`%c`", mark));
}

void Scanner::Expect(absl::string_view marks) {
  if (!Accept(marks)) FailExpected(absl::StrFormat("`%s`", marks));
}

void Scanner::ExpectWord(absl::string_view word) {
  if (!AcceptWord(word)) FailExpected(absl::StrFormat("`%s`", word));
}

absl::string_view Scanner::Name(absl::string_view what) {
  if (next_[0] == '%' && IsNameCharacter(next_[1])) ++next_;
  if (!IsNameCharacter(*next_)) FailExpected(what);
  return Take(SkipWord(next_));
}

absl::string_view Scanner::Label(absl::string_view what) {
  absl::string_view name = Name(what);
  Accept(':');
  return name;
}

absl::string_view Scanner::Key() {
  absl::string_view key = Name("an attribute");
  Expect('=');
  return key;
}

int64_t Scanner::Integer() {
  int64_t value = 0;
  auto [end, error] = std::from_chars(next_, end_, value);
  if (error == std::errc::result_out_of_range) {
    FailAt(offset(), "%s does not fit in 64 bits", PeekWord());
  } else if (error != std::errc() || *end == '.') {
    FailExpected("an integer");
  } else {
    Take(end);
  }
  return value;
}

double Scanner::Real() {
  bool negative = *next_ == '-';
  const char* digits = next_ + (negative ? 1 : 0);
  if (std::strncmp(digits, "nan", 3) == 0) {
    Take(digits + 3);
    return negative ? -NAN : NAN;
  }
  double value = 0;
  auto [end, error] = absl::from_chars(next_, end_, value);
  if (error == std::errc::invalid_argument || *next_ == '.' || IsNameCharacter(*end)) {
    FailExpected("a number");
  } else if (error == std::errc::result_out_of_range && std::abs(value) > 1) {
    FailAt(offset(), "%s is too large for any type", absl::string_view(next_, end - next_));
  } else if (Take(end) == "-0") {
    value = 0;  // As in XLA, which reads it as an integer.
  }
  return value;
}

bool Scanner::Boolean() {
  if (AcceptWord("true")) return true;
  if (!AcceptWord("false")) FailExpected("`true` or `false`");
  return false;
}

std::string Scanner::String() {
  if (*next_ != '"' && *next_ != '\'') FailExpected("a quoted string");
  size_t start = offset();
  absl::string_view quoted = RawValue();
  if (!ok()) return "";
  absl::string_view escaped = quoted.substr(1, quoted.size() - 2);
  if (!absl::StrContains(escaped, '\\')) return std::string(escaped);
  std::string text;
  std::string error;
  if (!absl::CUnescape(escaped, &text, &error)) FailAt(start, "in this string: %s", error);
  return text;
}

absl::string_view Scanner::RawValue() {
  if (*next_ != '{' && *next_ != '"' && *next_ != '\'') return Name("a value");
  absl::string_view rest(next_, remaining());
  size_t length = *next_ == '{' ? BracedLength(rest) : QuotedLength(rest);
  if (length == 0) FailAt(offset(), "this `%c` is never closed", *next_);
  return Take(next_ + length);
}

absl::string_view Scanner::TakeWhile(bool (*belongs)(char)) {
  return Take(std::find_if_not(next_, end_, belongs));
}

void Scanner::Open(char bracket) {
  if (++depth_ > kMaxBracketDepth) {
    FailAt(offset(), "brackets nest deeper than the limit of %d", kMaxBracketDepth);
  }
  Expect(bracket);
}

void Scanner::List(char open, char close, absl::FunctionRef<void()> item) {
  Open(open);
  if (ok() && !Accept(close)) {
    do {
      item();
    } while (Accept(','));
    if (!Accept(close)) FailExpected(absl::StrFormat("`,` or `%c`", close));
  }
  --depth_;
}

void Scanner::Block(char open, char close, absl::FunctionRef<void()> item) {
  Open(open);
  while (!AtEnd() && *next_ != close) {
    item();
    Accept(',');
  }
  Expect(close);
  --depth_;
}

Dims Scanner::Integers(char open, char close) {
  Dims integers;
  List(open, close, [&] { integers.push_back(Integer()); });
  return integers;
}

}  // namespace xjitc
