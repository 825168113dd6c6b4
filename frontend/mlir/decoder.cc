#include "frontend/mlir/decoder.h"

#include <sys/mman.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "ir/mlir/parse_attribute.h"

namespace xjitc::mlir {
namespace {

using Kind = Attribute::Kind;
using Makes = Encoding::Makes;

// A Python stack nests once for each frame.
constexpr int kMaxDepth = 1024;

// Copies `bytes`, which must be the process's own memory, and leaves zeros in their whole pages.
std::vector<std::byte> MoveOut(absl::string_view bytes) {
  constexpr size_t kStepBytes = 1 << 24;
  auto page = static_cast<uintptr_t>(getpagesize());
  std::vector<std::byte> moved;
  moved.reserve(bytes.size());
  while (!bytes.empty()) {
    std::span<const std::byte> step = std::as_bytes(std::span(bytes.substr(0, kStepBytes)));
    moved.insert(moved.end(), step.begin(), step.end());
    bytes.remove_prefix(step.size());
    size_t skipped = -reinterpret_cast<uintptr_t>(step.data()) % page;
    if (step.size() < skipped + page) continue;
    madvise(const_cast<std::byte*>(&step[skipped]), (step.size() - skipped) / page * page,
            MADV_DONTNEED);
  }
  return moved;
}

// Shardy's axes are fields with a key, which bytecode stores as attributes of their own.
Field Spliced(const Attribute* element) {
  return element->Is(Kind::kGroup) && element->text == "=" ? element->fields[0]
                                                           : Field{"", element};
}

}  // namespace

absl::string_view Decoder::StringAt(ByteReader& in, uint64_t index) {
  const absl::string_view* text = in.Lookup(tables_.strings, index);
  return text != nullptr ? *text : "";
}

const Attribute* Decoder::AttributeAt(ByteReader& in, uint64_t index) {
  return Decode(in.Lookup(tables_.attributes, index), FindAttributeEncoding);
}

const Attribute* Decoder::TypeAt(ByteReader& in, uint64_t index) {
  return Decode(in.Lookup(tables_.types, index), FindTypeEncoding);
}

const Attribute* Decoder::Decode(Entry* entry,
                                 const Encoding* (*find)(absl::string_view, uint64_t)) {
  if (entry == nullptr) return Opaque("");
  if (entry->decoded != nullptr) return entry->decoded;
  ByteReader in = entry->bytes;
  if (++depth_ > kMaxDepth) in.Damaged("attributes nest too deeply");
  if (!entry->is_encoded) {
    std::string text(in.UntilZero());
    entry->decoded = ParseAttribute(text, pool_);
    if (entry->decoded == nullptr) entry->decoded = Opaque(text.substr(0, text.find('<')));
  } else if (uint64_t code = in.Number(); const Encoding* encoding = find(entry->dialect, code)) {
    entry->decoded = Make(*encoding, in);
  } else {
    entry->decoded = Opaque(absl::StrCat("`", entry->dialect, "`'s encoding number ", code));
  }
  --depth_;
  return entry->decoded;
}

const Attribute* Decoder::Make(const Encoding& encoding, ByteReader& in) {
  Fields fields;
  for (absl::string_view item : absl::StrSplit(encoding.layout, ' ', absl::SkipEmpty())) {
    ReadField(in, item.substr(0, std::max<size_t>(item.size(), 2) - 2), item.back(), fields);
  }
  if (!in.ok()) return Opaque("");
  absl::string_view text = encoding.text;
  switch (encoding.makes) {
    case Makes::kGroup:
      return pool_.Group(text.substr(0, text.size() - 1), text.back(), std::move(fields));
    case Makes::kEnum: {
      std::vector<absl::string_view> words = absl::StrSplit(text, ' ');
      auto number =
          static_cast<uint64_t>(fields.empty() ? 0 : fields[0].value->value.GetInteger(0));
      return number < words.size() ? pool_.Word(words[number])
                                   : Opaque(absl::StrCat("case ", number));
    }
    case Makes::kLast:
      return fields.back().value;
    case Makes::kFirst:
      return fields[0].value;
    case Makes::kSymbol:
      return pool_.Text(Kind::kSymbol, fields[0].value->text);
    case Makes::kBoolean:
      return pool_.Number(Literal::FromInteger(kPred, fields[0].value->AsInteger() != 0 ? 1 : 0));
    case Makes::kArray: {
      const Attribute* type =
          pool_.TensorType({fields[1].value->value.GetInteger(0)}, *fields[0].value, nullptr);
      absl::string_view bytes = in.Bytes(in.Number());
      if (!type->shape || type->shape->size_bytes() != bytes.size()) return Opaque("an array");
      Literal value = Literal::FromVector(*type->shape, std::vector(bytes.begin(), bytes.end()));
      value.ClearSpareBits();
      return pool_.Add(
          {.kind = Kind::kArray, .text = type->text, .shape = type->shape, .value = value});
    }
    case Makes::kPair:
      return fields.size() == 1 ? fields[0].value
                                : pool_.Group("=", '(', {{fields[0].value->text, fields[1].value}});
    default:
      return MakeType(encoding, fields);
  }
}

const Attribute* Decoder::MakeType(const Encoding& encoding, const Fields& fields) {
  switch (encoding.makes) {
    case Makes::kIntegerType: {
      constexpr int64_t kUnsigned = 2;
      int64_t width_and_sign = fields[0].value->value.GetInteger(0);
      return pool_.NamedType(
          absl::StrCat((width_and_sign & 3) == kUnsigned ? "ui" : "i", width_and_sign >> 2));
    }
    case Makes::kComplexType:
      return pool_.ComplexType(*fields[0].value);
    case Makes::kTensorType:
      return pool_.TensorType(fields[fields.size() - 2].value->AsIntegers().value_or(Dims{-1}),
                              *fields.back().value, fields.size() == 3 ? fields[0].value : nullptr);
    case Makes::kTupleType:
      return pool_.TupleType(fields[0].value->fields);
    case Makes::kFutureType:
      return pool_.FutureType(fields[0].value->fields);
    default:
      return pool_.NamedType(encoding.text);
  }
}

void Decoder::ReadField(ByteReader& in, absl::string_view key, char letter, Fields& fields) {
  if (letter != '+' && letter != '*' && letter != 'U') {
    if (const Attribute* value = ReadValue(in, letter, fields))
      fields.push_back({std::string(key), value});
    return;
  }
  for (uint64_t count = in.Count(); count > 0 && in.ok(); --count) {
    const Attribute* value = ReadValue(in, letter == 'U' ? 'u' : 'a', fields);
    fields.push_back(letter == '*' ? Field{value->text, ReadValue(in, 'a', fields)}
                                   : Spliced(value));
  }
}

// Null for one that is absent.
const Attribute* Decoder::ReadValue(ByteReader& in, char letter, const Fields& before) {
  switch (letter) {
    case 'a':
      return AttributeAt(in, in.Number());
    case 't':
      return TypeAt(in, in.Number());
    case 'A':
    case 'T': {
      Fields elements;
      for (uint64_t count = in.Count(); count > 0 && in.ok(); --count) {
        elements.push_back(Spliced(ReadValue(in, letter == 'A' ? 'a' : 't', before)));
      }
      return pool_.Group("", '[', std::move(elements));
    }
    case 'o': {
      auto [index, is_present] = in.NumberAndFlag();
      return is_present ? AttributeAt(in, index) : nullptr;
    }
    case '?':
    case '!':
      return (letter == '?' ? in.Byte() : in.Number()) != 0 ? AttributeAt(in, in.Number())
                                                            : nullptr;
    case 'i':
      return pool_.Integer(in.Signed());
    case 'I':
      return pool_.Integers(in.SignedList());
    case 'u':
      return pool_.Integer(static_cast<int64_t>(in.Number()));
    case 'b':
      return pool_.Integer(in.Byte());
    case 'f':
      return ReadNumber(in, *pool_.NamedType("f64"));
    case 's':
      return pool_.Text(Kind::kString, StringAt(in, in.Number()));
    case 'n':
      return ReadNumber(in, *before.back().value);
    case 'd':
      return ReadDense(in, *before.back().value);
    case 'r':
      return ReadResource(in, *before.back().value);
    default:
      Bug("no field of bytecode has the letter `%c`", letter);
  }
}

const Attribute* Decoder::ReadNumber(ByteReader& in, const Attribute& type) {
  std::optional<ElementType> element = ElementTypeNamed(type.text);
  if (!element) return Opaque("a number of " + type.text);
  Literal number(Shape::Array(*element));
  number.SetBits(0, BitWidth(*element) <= 8 ? in.Byte() : in.Signed());
  return pool_.Number(std::move(number));
}

const Attribute* Decoder::ReadDense(ByteReader& in, const Attribute& type) {
  return Dense(in, type, MoveOut(in.Bytes(in.Number())));
}

const Attribute* Decoder::ReadResource(ByteReader& in, const Attribute& type) {
  uint64_t index = in.Number();
  const ByteReader* found = in.Lookup(tables_.resources, index);
  if (found == nullptr || found->AtEnd())
    return Opaque("an array whose values the file leaves out");
  resources_.resize(tables_.resources.size());
  if (const Attribute* first = resources_[index]) {
    return Dense(in, type, {first->value.bytes().begin(), first->value.bytes().end()});
  }
  ByteReader resource = *found;
  uint64_t alignment = resource.Number();
  uint64_t size = resource.Number();
  resource.Align(alignment);
  return resources_[index] = Dense(in, type, MoveOut(resource.Bytes(size)));
}

const Attribute* Decoder::Dense(ByteReader& in, const Attribute& type,
                                std::vector<std::byte> bytes) {
  std::optional<Attribute> dense = DecodeDense(type, std::move(bytes));
  if (!dense) in.Damaged("an array's size does not fit its type");
  return pool_.Add(std::move(dense).value_or(Attribute()));
}

}  // namespace xjitc::mlir
