// What the parsers of the generic form and of the pretty forms share: values, regions and types.
// Errors stick, as `Scanner` describes.

#pragma once

#include "absl/container/flat_hash_map.h"
#include "frontend/mlir/document.h"
#include "ir/mlir/parse_attribute.h"

namespace xjitc::mlir {

// An argument of a region that its operation declares.
struct Argument {
  absl::string_view name;
  Value value;
  const Attribute* attributes = nullptr;
};

// An operation, as far as it has been parsed.
struct Statement {
  Operation operation;
  size_t named_results = 0;
  std::vector<const Attribute*> result_types;

  void Set(absl::string_view name, const Attribute* value) {
    operation.attributes.push_back({std::string(name), value});
  }
};

class TextParser {
 public:
  TextParser(Scanner& in, Document& document)
      : in_(in), document_(document), attributes_(in, document.pool) {}

  void ParseFile();

  Scanner& in() { return in_; }
  Document& document() { return document_; }
  Pool& pool() { return document_.pool; }
  AttributeParser& attributes() { return attributes_; }

  // `%x` or `%x#1`
  void Operand(Statement& statement);
  // `(%x, %y)`
  void Operands(Statement& statement);
  // `(%x: type {attributes} loc(...), ...)`
  std::vector<Argument> Arguments();
  // `{ ... }`. Without `arguments`, its block may declare some.
  void Body(Statement& statement, const std::vector<Argument>& arguments = {});
  // `({ ... }, { ... })`
  void Bodies(Statement& statement);
  // `{name = value}`, if that comes next.
  void OptionalAttributes(Statement& statement);
  // `(operands) -> results`, which must agree with the operands.
  void FunctionType(Statement& statement);
  // `a, b`
  std::vector<const Attribute*> Types();

 private:
  using Names = absl::flat_hash_map<absl::string_view, std::vector<ValueId>>;

  Operation ParseOperation();
  void ParseGenericForm(Statement& statement);
  absl::string_view ValueName();
  void Define(absl::string_view name, std::vector<ValueId> values);

  Scanner& in_;
  Document& document_;
  AttributeParser attributes_;
  std::vector<Names> scopes_;
};

// From after the operation's name to before its location.
void ParsePrettyForm(TextParser& parser, Statement& statement);

}  // namespace xjitc::mlir
