#include "tests/fake_cuda/ptx/tokens.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace fake_cuda {
namespace {

size_t WordLength(std::string_view text) {
  size_t length = 0;
  while (length < text.size()) {
    char c = text[length];
    if (text.substr(length, 2) == "::") {
      length += 2;
    } else if (std::isalnum(c) != 0 || c == '_' || c == '$' || c == '%' || c == '.') {
      ++length;
    } else {
      break;
    }
  }
  return length;
}

}  // namespace

std::vector<Token> Tokenize(std::string_view text) {
  std::vector<Token> tokens;
  int32_t line = 1;
  while (!text.empty()) {
    size_t length = 1;
    if (text.starts_with("//")) {
      length = text.find('\n');
    } else if (text[0] == '\n') {
      ++line;
    } else if (std::isspace(text[0]) == 0) {
      length = text[0] == '"' ? text.find('"', 1) + 1 : WordLength(text);
      length = std::max<size_t>(length, 1);
      tokens.push_back({text.substr(0, length), line});
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  tokens.push_back({"", line});
  return tokens;
}

std::string_view Cursor::Next() {
  if (Peek().empty()) Reject("the text ends too soon");
  return token_++->text;
}

bool Cursor::Take(std::string_view text) {
  if (Peek() != text) return false;
  ++token_;
  return true;
}

void Cursor::Expect(std::string_view text) {
  if (!Take(text)) Reject("expected `", text, "`, not `", Peek(), "`");
}

void Cursor::SkipPast(std::string_view text) {
  while (!Take(text)) Next();
}

bool Cursor::AtNumber() const {
  return Peek() == "-" || (!Peek().empty() && std::isdigit(Peek()[0]) != 0);
}

uint64_t Cursor::Number() {
  bool negative = Take("-");
  std::string_view text = Next();
  if (text.ends_with('U')) text.remove_suffix(1);
  int base = 10;
  if (text.size() > 2 && text[0] == '0' && std::isalpha(text[1]) != 0) {
    base = std::tolower(text[1]) == 'b' ? 2 : 16;
    text.remove_prefix(2);
  }
  uint64_t value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) {
    Reject("`", text, "` is no integer");
  }
  return negative ? -value : value;
}

Declaration Cursor::Declare() {
  Declaration declaration;
  bool is_pointer = false;  // Then what follows describes the memory that it points at.
  while (Peek().starts_with('.')) {
    std::string_view word = Next().substr(1);
    if (std::optional<Type> type = Type::Named(word)) declaration.type = *type;
    is_pointer |= word == "ptr";
    if (word != "align") continue;
    uint64_t alignment = Number();
    if (!is_pointer) declaration.alignment = alignment;
  }
  declaration.name = Next();
  declaration.size_bytes = declaration.type.bytes();
  declaration.alignment = std::max(declaration.alignment, declaration.size_bytes);
  while (Take("[")) {
    declaration.size_bytes *= AtNumber() ? Number() : 0;
    Expect("]");
  }
  return declaration;
}

std::vector<Declaration> Cursor::DeclareParameters() {
  std::vector<Declaration> parameters;
  if (!Take("(")) return parameters;
  while (!Take(")")) {
    Expect(".param");
    parameters.push_back(Declare());
    Take(",");
  }
  return parameters;
}

}  // namespace fake_cuda
