// Parses attributes, types and locations from MLIR text. A JSON object reads as a dictionary.
//
// A location is a group named after its kind: `file(name, line, column)`, `name(text, inside)`,
// `callsite(callee, caller)` or `fused(parts...)`. One that is unknown is a word.

#pragma once

#include <map>

#include "ir/hlo/text/scanner.h"
#include "ir/mlir/attribute.h"

namespace xjitc::mlir {

// No method gives null, unless it says so. After an error they give an empty word.
class AttributeParser {
 public:
  AttributeParser(Scanner& in, Pool& pool) : in_(in), pool_(pool) {}

  const Attribute* Value();
  // Where a colon after a number belongs to the op.
  const Attribute* ValueWithoutType();
  // A function's type is the group `->(inputs, results)`.
  const Attribute* Type();
  // `{name = value, name}`
  Fields Dictionary() { return GroupAfter("")->fields; }
  // `loc(...)`, or null if that does not come next.
  const Attribute* OptionalLocation();
  std::string String();
  // `@name` or `@"name"`
  std::string Symbol();

  // `#name = value` or `!name = type`. Only locations can be used before they are defined.
  void AliasDefinition();
  // `{-# dialect_resources: ... #-}`, which has the values of each `dense_resource` before it.
  void Resources();

 private:
  struct Resource {
    Attribute* dense;
    const Attribute* type;
  };

  const Attribute* Number(bool takes_type);
  const Attribute* AfterWord(absl::string_view word);
  const Attribute* AfterSigil(char sigil);
  const Attribute* GroupAfter(absl::string_view text);
  Field Item(char bracket);
  const Attribute* Dense();
  const Attribute* DenseResource();
  const Attribute* Array();
  const Attribute* TensorType();
  Fields Types(char open, char close);
  const Attribute* LocationInParentheses();
  const Attribute* Location();
  const Attribute* LocationAfterString(const Attribute* text);
  void ResourceGroup();
  bool AtJoinedBracket() const;

  Scanner& in_;
  Pool& pool_;
  std::map<std::string, const Attribute*> aliases_;  // With their sigils.
  std::map<std::string, Attribute*> locations_to_come_;
  std::multimap<std::string, Resource> resources_;
};

// Null unless `text` is one whole attribute.
const Attribute* ParseAttribute(std::string text, Pool& pool);

}  // namespace xjitc::mlir
