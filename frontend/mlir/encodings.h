// How each dialect lays out its attributes, types and properties in bytecode.

#pragma once

#include <optional>
#include <vector>

#include "ir/mlir/attribute.h"

namespace xjitc::mlir {

// An attribute or a type is a code and then some fields. A layout lists those as `key:letter`, or
// as the letter alone:
//
//   a, t   an attribute, a type       A, T  a list of them
//   o      an attribute or none       i, I  a signed number, a list of them
//   u, b   an unsigned number, a byte U     a list of unsigned numbers, each a field
//   f      an f64                     s     a string
//   +      a list of attributes, each a field
//   ?      a byte, then an attribute if that is not zero; `!` has a number for the byte
//   *      a list of pairs of a key and an attribute
//   n      a number of the type before it
//   d      bytes, and `r` a resource, of the type before it
struct Encoding {
  enum class Makes : uint8_t {
    kGroup,  // Of the fields, called `text`.
    kEnum,   // The word of `text` that its one number picks.
    kLast,   // Its last field.
    kFirst,  // Its first field.
    kSymbol,
    kBoolean,
    kArray,
    kPair,  // A group of one field, whose key is the string before it.
    kNamedType,
    kIntegerType,
    kComplexType,
    kTensorType,
    kTupleType,
    kFutureType,
  };

  absl::string_view dialect;
  uint64_t code;
  Makes makes;
  absl::string_view layout;
  absl::string_view text;  // Of a group, it ends in the opening bracket.
};

// Null for a code that xjitc does not know.
const Encoding* FindAttributeEncoding(absl::string_view dialect, uint64_t code);
const Encoding* FindTypeEncoding(absl::string_view dialect, uint64_t code);

struct Property {
  absl::string_view name;
  bool is_optional;
};

// The properties of an operation, in the order of their `numbers`. Those differ between releases,
// and their count tells which it is. `operation` has its dialect, but no version.
std::optional<std::vector<Property>> FindProperties(absl::string_view operation,
                                                    const std::vector<uint64_t>& numbers);

}  // namespace xjitc::mlir
