// MLIR's attributes and types, as trees. StableHLO is made of them, and HLO holds some as text: a
// custom call's options, and Shardy's meshes and shardings.
//
//   {lower = true, uplo = 76 : ui8}
//   #sdy.mesh<["data"=2, "model"=2], device_ids=[3, 2, 1, 0]>
//
// Numbers, arrays and types are decoded. Of the rest a tree keeps the punctuation, and so it needs
// to know no dialect. Bytecode decodes to the tree that its text would give.

#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "ir/hlo/literal.h"

namespace xjitc::mlir {

struct Attribute;

struct Field {
  std::string key;  // What stands before its `=`, if anything does.
  const Attribute* value;
};
using Fields = std::vector<Field>;

// The value with that key, or null.
const Attribute* Find(const Fields& fields, absl::string_view key);

struct Attribute {
  enum class Kind : uint8_t {
    kWord,    // `unit`, `LT`
    kString,  // `"text"`
    kSymbol,  // `@text`
    kNumber,  // `3 : i64`, `true`
    kArray,   // `array<i64: 1, 2>`
    kDense,   // `dense<[1, 2]> : tensor<2xi64>`
    kType,    // `f32`, `tensor<2xf32>`
    kGroup,   // `text<fields>`, with brackets of any kind
    kOpaque,  // Could not be decoded, which matters only if it is used. The text says what it is.
  };

  Kind kind = Kind::kWord;
  std::string text;  // Of a number, an array or a type, its name or that of its elements.
  char bracket = 0;
  Fields fields;
  std::optional<Shape> shape;  // Absent for a type that HLO lacks.
  Literal value;               // A scalar, where all elements of a dense array are equal.

  bool Is(Kind other) const { return kind == other; }
  const Attribute* Find(absl::string_view key) const { return mlir::Find(fields, key); }
  // Field `i`, or null.
  const Attribute* At(size_t i) const { return i < fields.size() ? fields[i].value : nullptr; }

  std::optional<int64_t> AsInteger() const;
  // Of an array, a dense array or lists of any depth: all the integers, in row-major order.
  std::optional<Dims> AsIntegers() const;
  // `LT`, however it is wrapped: `#stablehlo<comparison_direction LT>`.
  std::optional<absl::string_view> AsEnum() const;
};

// `i1` is pred, `index` is s64, and an integer without a sign is signed.
std::optional<ElementType> ElementTypeNamed(absl::string_view name);
std::string NameOf(ElementType type);

// Owns attributes, which any number of others may share.
class Pool {
 public:
  Attribute* Add(Attribute attribute) { return &attributes_.emplace_back(std::move(attribute)); }
  const Attribute* Text(Attribute::Kind kind, absl::string_view text);
  const Attribute* Word(absl::string_view text) { return Text(Attribute::Kind::kWord, text); }
  const Attribute* Group(absl::string_view text, char bracket, Fields fields);
  const Attribute* List(const std::vector<const Attribute*>& elements);
  const Attribute* Number(Literal scalar);
  const Attribute* Integer(int64_t value) { return Number(Literal::FromInteger(kS64, value)); }
  const Attribute* Integers(const Dims& values);

  // An element type, `token`, or one that HLO lacks.
  const Attribute* NamedType(absl::string_view name);
  const Attribute* ComplexType(const Attribute& part);
  // `encoding` may be null, or bound the dimensions that are `Shape::kUnbounded`.
  const Attribute* TensorType(Dims dims, const Attribute& element, const Attribute* encoding);
  const Attribute* TupleType(const Fields& elements);
  // What an asynchronous op will give. xjitc waits for it at once.
  const Attribute* FutureType(const Fields& elements);

 private:
  std::deque<Attribute> attributes_;
};

// The dense array of `type` whose raw data is `bytes`. That may be one element for all, and preds
// may be packed eight to a byte. Nothing if the size does not fit.
std::optional<Attribute> DecodeDense(const Attribute& type, std::vector<std::byte> bytes);

}  // namespace xjitc::mlir
