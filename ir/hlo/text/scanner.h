// Takes HLO or MLIR text apart, one token at a time, for the functions that parse its grammar.
//
// The first error sticks, and moves the scanner to the end of the text. From then on every method
// returns a harmless value and every loop ends, so a parser reads like the grammar and asks `ok()`
// only before it relies on what it has read.

#pragma once

#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "ir/support/dims.h"
#include "ir/support/error.h"

namespace xjitc {

class Scanner {
 public:
  explicit Scanner(std::shared_ptr<const Source> source);

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  void Fail(absl::Status error);
  template <typename... Args>
  void FailAt(size_t offset, const absl::FormatSpec<Args...>& format, const Args&... args) {
    if (ok()) Fail(ErrorAt(LocationOf(offset), format, args...));
  }
  // Fails at `offset` if `fact`, an error that has no place yet, is one.
  void Check(size_t offset, const absl::Status& fact) {
    if (!fact.ok()) FailAt(offset, "%s", fact.message());
  }
  template <typename T>
  T ValueOf(size_t offset, absl::StatusOr<T> result) {
    Check(offset, result.status());
    return std::move(result).value_or(T());
  }
  // "expected WHAT, but found ...", at the next token.
  void FailExpected(absl::string_view what);

  // Of the next token: white space and comments are always behind.
  size_t offset() const { return next_ - begin_; }
  size_t remaining() const { return end_ - next_; }
  Location LocationOf(size_t offset) const { return {source_, offset}; }
  // The text from `offset` to the end of the last token.
  absl::string_view TextSince(size_t offset) const;

  bool AtEnd() const { return next_ == end_; }
  char Peek() const { return *next_; }
  // The run of name characters that comes next, if any.
  absl::string_view PeekWord() const;
  // The first character of the token after the next name or punctuation mark.
  char PeekSecond() const;

  bool Accept(char mark);
  bool Accept(absl::string_view marks);
  // Accepts `mark` only if no space precedes it, as for the `x` of "3x3".
  bool AcceptJoined(char mark) { return IsJoined() && Accept(mark); }
  bool IsJoined() const { return next_ == last_end_; }
  bool AcceptWord(absl::string_view word);
  void Expect(char mark);
  void Expect(absl::string_view marks);
  void ExpectWord(absl::string_view word);

  // With or without a `%`. `what` says in an error what was expected.
  absl::string_view Name(absl::string_view what);
  // A name where it is defined, which a colon may follow.
  absl::string_view Label(absl::string_view what);
  // "NAME=", of which it returns the name.
  absl::string_view Key();
  int64_t Integer();
  // Correctly rounded. It may also be an infinity or a NaN, without a payload.
  double Real();
  bool Boolean();
  // In double or single quotes.
  std::string String();
  // The text of a value of any kind: braced, quoted, or a word.
  absl::string_view RawValue();
  absl::string_view TakeWhile(bool (*belongs)(char));

  // Calls `item` for each item between two brackets, with commas between the items.
  void List(char open, char close, absl::FunctionRef<void()> item);
  // The same where the commas are optional.
  void Block(char open, char close, absl::FunctionRef<void()> item);
  Dims Integers(char open, char close);

 private:
  // Ends a token at `end`, and skips what follows it.
  absl::string_view Take(const char* end);
  const char* SkipSpace(const char* from) const;
  void Open(char bracket);

  std::shared_ptr<const Source> source_;
  const char* begin_;
  const char* end_;  // Points at a zero byte, which ends any token.
  const char* next_;
  const char* last_end_;
  int depth_ = 0;
  absl::Status status_;
};

}  // namespace xjitc
