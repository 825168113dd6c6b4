#include "ir/mlir/parse_attribute.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "ir/hlo/text/syntax.h"
#include "ir/mlir/parse_elements.h"
#include "llvm/ADT/StringExtras.h"

namespace xjitc::mlir {
namespace {

using Kind = Attribute::Kind;

constexpr absl::string_view kOpening = "<[{(";
constexpr absl::string_view kClosing = ">]})";
constexpr size_t kResourceAlignmentBytes = 4;

bool IsNumberCharacter(char c) { return IsNameCharacter(c) || c == '+'; }
bool IsSymbolCharacter(char c) { return IsNameCharacter(c) || c == '$'; }
bool IsNoAngle(char c) { return c != '<' && c != '>'; }

void SkipAngles(Scanner& in) {
  int64_t depth = 0;
  while (in.Peek() == '<' || (depth > 0 && in.ok())) {
    if (in.Accept('<')) {
      ++depth;
    } else {
      in.Expect('>');
      if (--depth == 0) return;
    }
    in.TakeWhile(IsNoAngle);
  }
}

}  // namespace

const Attribute* AttributeParser::Value() {
  bool is_number = absl::ascii_isdigit(in_.Peek()) || in_.Peek() == '-';
  return is_number ? Number(/*takes_type=*/true) : ValueWithoutType();
}

const Attribute* AttributeParser::ValueWithoutType() {
  char first = in_.Peek();
  if (absl::ascii_isdigit(first) || first == '-') return Number(/*takes_type=*/false);
  if (first == '"') return pool_.Text(Kind::kString, String());
  if (first == '@') return pool_.Text(Kind::kSymbol, Symbol());
  if (first == '#' || first == '!') return AfterSigil(first);
  if (!absl::StrContains(kOpening, first)) return AfterWord(in_.Name("an attribute"));
  const Attribute* group = GroupAfter("");
  if (first != '(' || !in_.Accept("->")) return group;
  const Attribute* results = in_.Peek() == '(' ? GroupAfter("") : pool_.List({Type()});
  return pool_.Group("->", '(', {{"", group}, {"", results}});
}

const Attribute* AttributeParser::Number(bool takes_type) {
  Scanner digits = in_;
  absl::string_view text = in_.TakeWhile(IsNumberCharacter);
  bool is_real = !absl::StrContains(text, "0x") && text.find_first_of(".eE") != text.npos;
  ElementType type = is_real ? kF64 : kS64;
  if (takes_type && in_.Accept(':')) {
    size_t start = in_.offset();
    absl::string_view name = in_.Name("the number's type");
    if (!ElementTypeNamed(name))
      in_.FailAt(start, "`%s` is no type of number that xjitc knows", name);
    type = ElementTypeNamed(name).value_or(type);
  }
  const Attribute* number = pool_.Number(ParseScalar(digits, type));
  if (!digits.ok()) in_.Fail(digits.status());
  return number;
}

const Attribute* AttributeParser::AfterWord(absl::string_view word) {
  if (word == "true" || word == "false")
    return pool_.Number(Literal::FromInteger(kPred, word == "true" ? 1 : 0));
  if (!AtJoinedBracket()) {
    bool is_type = ElementTypeNamed(word) || word == "tf32" || word == "none";
    return is_type ? pool_.NamedType(word) : pool_.Word(word);
  }
  if (word == "dense") return Dense();
  if (word == "dense_resource") return DenseResource();
  if (word == "array") return Array();
  if (word == "loc") return LocationInParentheses();
  if (word == "tensor") return TensorType();
  if (word == "tuple") return pool_.TupleType(Types('<', '>'));
  if (word == "complex") {
    Fields parts = Types('<', '>');
    return parts.size() == 1 ? pool_.ComplexType(*parts[0].value) : pool_.NamedType(word);
  }
  if (word != "memref" && word != "vector") return GroupAfter(word);
  SkipAngles(in_);
  return pool_.NamedType(word);
}

const Attribute* AttributeParser::AfterSigil(char sigil) {
  size_t start = in_.offset();
  in_.Expect(sigil);
  std::string name = absl::StrCat(std::string(1, sigil), in_.Name("a name"));
  if (!absl::StrContains(name, '.') && !(in_.IsJoined() && in_.Peek() == '<')) {
    if (auto alias = aliases_.find(name); alias != aliases_.end()) return alias->second;
    in_.FailAt(start, "`%s` is not defined above this point", name);
  }
  if (sigil == '#') return AtJoinedBracket() ? GroupAfter(name) : pool_.Word(name);
  if (name == "!stablehlo.future") return pool_.FutureType(Types('<', '>'));
  SkipAngles(in_);
  return pool_.NamedType(name == "!stablehlo.token" ? "token" : name);
}

bool AttributeParser::AtJoinedBracket() const {
  return in_.IsJoined() && absl::StrContains(kOpening, in_.Peek());
}

const Attribute* AttributeParser::GroupAfter(absl::string_view text) {
  size_t kind = std::min(kOpening.find(in_.Peek()), kOpening.size() - 1);
  Fields fields;
  in_.Block(kOpening[kind], kClosing[kind], [&] { fields.push_back(Item(kOpening[kind])); });
  return pool_.Group(text, kOpening[kind], std::move(fields));
}

Field AttributeParser::Item(char bracket) {
  for (absl::string_view mark : {"->", "?", "*"}) {
    if (in_.Accept(mark)) return {"", pool_.Word(mark)};
  }
  if (IsNameCharacter(in_.Peek()) && in_.PeekSecond() == '=') {
    std::string key(in_.Key());
    return {std::move(key), Value()};
  }
  const Attribute* value = Value();
  if (value->Is(Kind::kString) && (in_.Accept('=') || in_.Accept(':')))
    return {value->text, Value()};
  if (value->Is(Kind::kWord) && bracket == '{') return {value->text, pool_.Word("unit")};
  return {"", value};
}

const Attribute* AttributeParser::Dense() {
  in_.Expect('<');
  Scanner elements = in_;
  in_.TakeWhile(IsNoAngle);
  in_.Expect('>');
  in_.Expect(':');
  const Attribute* type = in_.AcceptWord("tensor") ? TensorType() : nullptr;
  if (type == nullptr) in_.FailExpected("a tensor type");
  if (type == nullptr || !in_.ok()) return pool_.Word("");
  const Attribute* dense = pool_.Add(ParseDense(elements, *type));
  if (type->shape) elements.Expect('>');
  if (!elements.ok()) in_.Fail(elements.status());
  return dense;
}

const Attribute* AttributeParser::DenseResource() {
  in_.Expect('<');
  std::string name = in_.Peek() == '"' ? String() : std::string(in_.Name("a resource's name"));
  in_.Expect('>');
  in_.Expect(':');
  in_.ExpectWord("tensor");
  Attribute* dense =
      pool_.Add({.kind = Kind::kOpaque, .text = "an array whose values the file leaves out"});
  resources_.emplace(name, Resource{dense, TensorType()});
  return dense;
}

const Attribute* AttributeParser::Array() {
  in_.Expect('<');
  std::optional<ElementType> named = ElementTypeNamed(in_.PeekWord());
  if (!named) in_.FailExpected("an element type");
  ElementType type = named.value_or(kS64);
  std::string name(in_.Name("an element type"));
  std::vector<std::byte> bytes;
  for (bool has_more = in_.Accept(':'); has_more; has_more = in_.Accept(',')) {
    Literal element = ParseScalar(in_, type);
    bytes.insert(bytes.end(), element.bytes().begin(), element.bytes().end());
  }
  in_.Expect('>');
  Shape shape = Shape::Array(type, {std::ssize(bytes) / ByteWidth(type)});
  return pool_.Add(
      {.kind = Kind::kArray, .text = name, .shape = shape, .value = {shape, std::move(bytes)}});
}

const Attribute* AttributeParser::Type() {
  size_t start = in_.offset();
  char first = in_.Peek();
  if (first != '(' && first != '!' && !absl::ascii_isalpha(first)) in_.FailExpected("a type");
  const Attribute* type = ValueWithoutType();
  if (type->Is(Kind::kType) || (type->Is(Kind::kGroup) && type->text == "->")) return type;
  in_.FailAt(start, "`%s` is no type that xjitc knows", in_.TextSince(start).substr(0, 40));
  return pool_.NamedType("");
}

Fields AttributeParser::Types(char open, char close) {
  Fields types;
  in_.List(open, close, [&] { types.push_back({"", Type()}); });
  return types;
}

// `<2x?xf32, encoding>`
const Attribute* AttributeParser::TensorType() {
  Dims dims;
  bool is_ranked = true;
  const Attribute* element = nullptr;
  const Attribute* encoding = nullptr;
  in_.List('<', '>', [&] {
    if (element != nullptr) {
      encoding = Value();
      return;
    }
    is_ranked = !in_.Accept("*x");
    while (in_.Peek() == '?' || absl::ascii_isdigit(in_.Peek())) {
      dims.push_back(in_.Accept('?') ? Shape::kUnbounded : in_.Integer());
      in_.Expect('x');
    }
    element = Type();
  });
  if (element == nullptr) return pool_.NamedType("a tensor without a type");
  return is_ranked ? pool_.TensorType(std::move(dims), *element, encoding)
                   : pool_.NamedType("a tensor of unknown rank");
}

// A backslash escapes a quote, itself, `n`, `t`, or a byte as two hexadecimal digits.
std::string AttributeParser::String() {
  if (in_.Peek() != '"') in_.FailExpected("a quoted string");
  size_t start = in_.offset();
  absl::string_view quoted = in_.RawValue();
  std::string text;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] != '\\') {
      text += quoted[i];
    } else if (uint8_t byte = 0; llvm::tryGetHexFromNibbles(quoted[i + 1], quoted[i + 2], byte)) {
      text += static_cast<char>(byte);
      i += 2;
    } else if (size_t escape = absl::string_view("\"\\nt").find(quoted[++i]); escape < 4) {
      text += "\"\\\n\t"[escape];
    } else {
      in_.FailAt(start + i - 1, "this escape is not valid");
    }
  }
  return text;
}

std::string AttributeParser::Symbol() {
  in_.Expect('@');
  if (in_.Peek() == '"') return String();
  if (!IsSymbolCharacter(in_.Peek())) in_.FailExpected("a name");
  return std::string(in_.TakeWhile(IsSymbolCharacter));
}

const Attribute* AttributeParser::OptionalLocation() {
  return in_.AcceptWord("loc") ? LocationInParentheses() : nullptr;
}

const Attribute* AttributeParser::LocationInParentheses() {
  const Attribute* location = nullptr;
  in_.List('(', ')', [&] { location = Location(); });
  return location != nullptr ? location : pool_.Word("unknown");
}

const Attribute* AttributeParser::Location() {
  if (in_.Accept('#')) {
    std::string name = absl::StrCat("#", in_.Name("a name"));
    if (auto alias = aliases_.find(name); alias != aliases_.end()) return alias->second;
    Attribute*& to_come = locations_to_come_[name];
    if (to_come == nullptr) to_come = pool_.Add({.text = "unknown"});
    return to_come;
  }
  if (in_.Peek() == '"') return LocationAfterString(pool_.Text(Kind::kString, String()));
  Fields parts;
  auto part = [&] { parts.push_back({"", Location()}); };
  if (in_.AcceptWord("callsite")) {
    in_.List('(', ')', [&] {
      part();
      in_.ExpectWord("at");
      part();
    });
    return pool_.Group("callsite", '(', std::move(parts));
  }
  if (in_.AcceptWord("fused")) {
    if (in_.Peek() == '<') GroupAfter("");
    in_.List('[', ']', part);
    return pool_.Group("fused", '(', std::move(parts));
  }
  if (!in_.AcceptWord("unknown")) in_.FailExpected("a location");
  return pool_.Word("unknown");
}

// `"name"(inside)`, or `"file":3:7 to :12`
const Attribute* AttributeParser::LocationAfterString(const Attribute* text) {
  Fields parts = {{"", text}};
  if (in_.Peek() != ':') {
    if (in_.Peek() == '(') parts.push_back({"", LocationInParentheses()});
    return pool_.Group("name", '(', std::move(parts));
  }
  while (in_.Accept(':')) parts.push_back({"", pool_.Integer(in_.Integer())});
  if (in_.AcceptWord("to")) {
    if (in_.Peek() != ':') in_.Integer();
    in_.Expect(':');
    in_.Integer();
  }
  return pool_.Group("file", '(', std::move(parts));
}

void AttributeParser::AliasDefinition() {
  std::string name(1, in_.Peek());
  in_.Expect(name[0]);
  absl::StrAppend(&name, in_.Key());
  const Attribute* value = Value();
  aliases_[name] = value;
  auto used = locations_to_come_.extract(name);
  if (used && value->Is(Kind::kGroup)) *used.mapped() = *value;
}

void AttributeParser::Resources() {
  in_.Expect("{-#");
  while (in_.ok() && !in_.Accept("#-}")) {
    in_.Label("a kind of resource");
    in_.List('{', '}', [&] {
      in_.Label("a dialect");
      ResourceGroup();
    });
    in_.Accept(',');
  }
}

void AttributeParser::ResourceGroup() {
  in_.List('{', '}', [&] {
    std::string name = in_.Peek() == '"' ? String() : std::string(in_.Name("a resource's name"));
    in_.Expect(':');
    auto [use, end] = resources_.equal_range(name);
    if (use == end) return void(in_.RawValue());
    size_t start = in_.offset();
    std::vector<std::byte> bytes = ParseHexadecimal(in_);
    bytes.erase(bytes.begin(),
                bytes.begin() + std::min<int64_t>(kResourceAlignmentBytes, std::ssize(bytes)));
    for (; use != end; ++use) {
      std::optional<Attribute> dense = DecodeDense(*use->second.type, bytes);
      if (!dense) return in_.FailAt(start, "the size of `%s` does not fit its type", name);
      *use->second.dense = *std::move(dense);
    }
  });
}

const Attribute* ParseAttribute(std::string text, Pool& pool) {
  Scanner in(std::make_shared<const Source>(Source{.text = std::move(text)}));
  const Attribute* attribute = AttributeParser(in, pool).Value();
  return in.ok() && in.AtEnd() ? attribute : nullptr;
}

}  // namespace xjitc::mlir
