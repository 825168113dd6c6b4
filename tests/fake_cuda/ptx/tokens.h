// PTX text as words and punctuation.

#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tests/fake_cuda/ptx/statement.h"

namespace fake_cuda {

struct Token {
  std::string_view text;  // A word keeps its dots: `ld.global.f32`, `%tid.x`, `.reg`.
  int32_t line;
};

// Ends with an empty token.
std::vector<Token> Tokenize(std::string_view text);

// `.shared .align 16 .b8 tile[1024]`, after its state space.
struct Declaration {
  std::string_view name;
  Type type{};
  uint64_t alignment = 1;
  uint64_t size_bytes = 0;  // 0 for `name[]`.
};

class Cursor {
 public:
  explicit Cursor(const Token* token = nullptr) : token_(token) {}

  std::string_view Peek() const { return token_->text; }
  int32_t line() const { return token_->line; }
  std::string_view Next();
  bool Take(std::string_view text);
  void Expect(std::string_view text);
  void SkipPast(std::string_view text);
  bool AtNumber() const;
  // An integer, or the bits of a float written `0f3F800000` or `0d...`.
  uint64_t Number();
  Declaration Declare();
  // `(.param ..., .param ...)`, if that comes next.
  std::vector<Declaration> DeclareParameters();

  template <typename... Parts>
  [[noreturn]] void Reject(const Parts&... parts) const {
    Fail(CUDA_ERROR_INVALID_PTX, "line ", line(), ": ", parts...);
  }

 private:
  const Token* token_;
};

}  // namespace fake_cuda
