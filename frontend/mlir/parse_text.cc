#include "frontend/mlir/parse_text.h"

#include <ranges>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "frontend/mlir/text_parser.h"

namespace xjitc::mlir {
namespace {

// Bounds the work that `%x:N` can ask for.
constexpr int64_t kMaxResults = 1 << 20;

// The dialect that a function or the file leaves unsaid.
std::string FullName(absl::string_view name) {
  if (absl::StrContains(name, '.')) return std::string(name);
  return absl::StrCat(name == "module" ? "builtin." : "func.", name);
}

}  // namespace

void TextParser::ParseFile() {
  scopes_.emplace_back();
  while (!in_.AtEnd()) {
    if (in_.Peek() == '#' || in_.Peek() == '!') {
      attributes_.AliasDefinition();
    } else if (in_.Peek() == '{') {
      attributes_.Resources();
    } else {
      document_.top.operations.push_back(ParseOperation());
    }
  }
}

// `%a, %b:2 = name ... loc(...)`
Operation TextParser::ParseOperation() {
  size_t start = in_.offset();
  Statement statement{.operation = {.location = in_.LocationOf(start)}};
  Operation& operation = statement.operation;
  std::vector<std::pair<absl::string_view, int64_t>> names;
  if (in_.Peek() == '%') {
    do {
      absl::string_view name = ValueName();
      int64_t count = in_.Accept(':') ? std::clamp<int64_t>(in_.Integer(), 0, kMaxResults) : 1;
      statement.named_results += names.emplace_back(name, count).second;
    } while (in_.Accept(','));
    in_.Expect('=');
  }
  if (in_.Peek() == '"') {
    operation.name = attributes_.String();
    ParseGenericForm(statement);
  } else {
    operation.name = FullName(in_.Name("an operation"));
    ParsePrettyForm(*this, statement);
  }
  operation.origin = attributes_.OptionalLocation();
  if (!names.empty() && statement.named_results != statement.result_types.size()) {
    in_.FailAt(start, "this names %d results, but has types for %d", statement.named_results,
               statement.result_types.size());
  }
  if (!in_.ok()) return {};
  for (const Attribute* type : statement.result_types)
    operation.results.push_back(document_.Add({type}));
  auto next = operation.results.begin();
  for (auto [name, count] : names) {
    Define(name, {next, next + count});
    next += count;
  }
  return std::move(operation);
}

// `(operands) <{properties}> (regions) {attributes} : type`
void TextParser::ParseGenericForm(Statement& statement) {
  Operands(statement);
  if (in_.Accept('<')) {
    OptionalAttributes(statement);
    in_.Expect('>');
  }
  if (in_.Peek() == '(') Bodies(statement);
  OptionalAttributes(statement);
  in_.Expect(':');
  FunctionType(statement);
}

absl::string_view TextParser::ValueName() {
  if (in_.Peek() != '%') in_.FailExpected("a value such as `%0`");
  return in_.Name("a value's name");
}

void TextParser::Define(absl::string_view name, std::vector<ValueId> values) {
  if (scopes_.back().emplace(name, std::move(values)).second || !in_.ok()) return;
  in_.FailAt(name.data() - in_.LocationOf(0).source->text.data() - 1, "`%%%s` is defined twice",
             name);
}

void TextParser::Operand(Statement& statement) {
  size_t start = in_.offset();
  absl::string_view name = ValueName();
  int64_t index = in_.AcceptJoined('#') ? in_.Integer() : 0;
  for (const Names& names : std::views::reverse(scopes_)) {
    auto found = names.find(name);
    if (found == names.end()) continue;
    if (index < 0 || index >= std::ssize(found->second)) {
      return in_.FailAt(start, "`%%%s` has only %d results", name, found->second.size());
    }
    return statement.operation.operands.push_back(found->second[index]);
  }
  in_.FailAt(start, "`%%%s` is not defined above this point", name);
}

void TextParser::Operands(Statement& statement) {
  in_.List('(', ')', [&] { Operand(statement); });
}

std::vector<Argument> TextParser::Arguments() {
  std::vector<Argument> arguments;
  in_.List('(', ')', [&] {
    Argument& argument = arguments.emplace_back();
    if (in_.Peek() == '%') argument.name = in_.Label("an argument");
    argument.value.type = attributes_.Type();
    if (in_.Peek() == '{') argument.attributes = attributes_.Value();
    argument.value.origin = attributes_.OptionalLocation();
  });
  return arguments;
}

void TextParser::Body(Statement& statement, const std::vector<Argument>& arguments) {
  Region region;
  auto declare = [&](const std::vector<Argument>& declared) {
    for (const Argument& argument : declared) {
      Define(argument.name, {region.arguments.emplace_back(document_.Add(argument.value))});
    }
  };
  scopes_.emplace_back();
  declare(arguments);
  in_.Block('{', '}', [&] {
    if (in_.Peek() != '^') return region.operations.push_back(ParseOperation());
    if (!region.operations.empty() || !region.arguments.empty()) {
      in_.FailAt(in_.offset(), "this starts a second block, and StableHLO's regions have one");
    }
    in_.Expect('^');
    in_.Name("a block's name");
    if (in_.Peek() == '(') declare(Arguments());
    in_.Expect(':');
  });
  scopes_.pop_back();
  statement.operation.regions.push_back(std::move(region));
}

void TextParser::Bodies(Statement& statement) {
  in_.List('(', ')', [&] { Body(statement); });
}

void TextParser::OptionalAttributes(Statement& statement) {
  if (in_.Peek() != '{') return;
  for (const Field& field : attributes_.Dictionary()) statement.Set(field.key, field.value);
}

void TextParser::FunctionType(Statement& statement) {
  const std::vector<ValueId>& operands = statement.operation.operands;
  size_t start = in_.offset();
  size_t count = 0;
  in_.List('(', ')', [&] {
    size_t offset = in_.offset();
    const Attribute* type = attributes_.Type();
    if (count++ >= operands.size()) return;
    const std::optional<Shape>& actual = document_[operands[count - 1]].type->shape;
    if (actual && type->shape && *actual != *type->shape) {
      in_.FailAt(offset, "operand %d is %s, not %s", count - 1, actual->ToString(),
                 type->shape->ToString());
    }
  });
  if (count != operands.size())
    in_.FailAt(start, "this lists %d types for %d operands", count, operands.size());
  in_.Expect("->");
  auto result = [&] { statement.result_types.push_back(attributes_.Type()); };
  in_.Peek() == '(' ? in_.List('(', ')', result) : result();
}

std::vector<const Attribute*> TextParser::Types() {
  std::vector<const Attribute*> types;
  do {
    types.push_back(attributes_.Type());
  } while (in_.Accept(','));
  return types;
}

absl::Status ParseText(Source source, Document& document) {
  Scanner in(std::make_shared<const Source>(std::move(source)));
  document.location = in.LocationOf(in.offset());
  TextParser(in, document).ParseFile();
  return in.status();
}

}  // namespace xjitc::mlir
