// Decodes the attributes and types of a bytecode file, each once, when it is first asked for.

#pragma once

#include <string>
#include <vector>

#include "frontend/mlir/byte_reader.h"
#include "frontend/mlir/encodings.h"

namespace xjitc::mlir {

// The bytes of one attribute or type.
struct Entry {
  absl::string_view dialect;
  ByteReader bytes;
  bool is_encoded;  // Otherwise it is text.
  const Attribute* decoded = nullptr;
};

struct Tables {
  std::vector<absl::string_view> strings;
  std::vector<Entry> attributes;
  std::vector<Entry> types;
  std::vector<ByteReader> resources;
};

// It spends the file: the memory of each large array is given back as the array is copied out, so
// that weights are held only once.
class Decoder {
 public:
  Decoder(Tables& tables, Pool& pool) : tables_(tables), pool_(pool) {}

  // `in` is what refers to it. Neither gives null.
  const Attribute* AttributeAt(ByteReader& in, uint64_t index);
  const Attribute* TypeAt(ByteReader& in, uint64_t index);
  absl::string_view StringAt(ByteReader& in, uint64_t index);

 private:
  const Attribute* Decode(Entry* entry, const Encoding* (*find)(absl::string_view, uint64_t));
  const Attribute* Make(const Encoding& encoding, ByteReader& in);
  const Attribute* MakeType(const Encoding& encoding, const Fields& fields);
  void ReadField(ByteReader& in, absl::string_view key, char letter, Fields& fields);
  const Attribute* ReadValue(ByteReader& in, char letter, const Fields& before);
  const Attribute* ReadNumber(ByteReader& in, const Attribute& type);
  const Attribute* ReadDense(ByteReader& in, const Attribute& type);
  const Attribute* ReadResource(ByteReader& in, const Attribute& type);
  const Attribute* Dense(ByteReader& in, const Attribute& type, std::vector<std::byte> bytes);
  const Attribute* Opaque(absl::string_view what) {
    return pool_.Text(Attribute::Kind::kOpaque, what);
  }

  Tables& tables_;
  Pool& pool_;
  int depth_ = 0;
  std::vector<const Attribute*> resources_;  // The first array that each has given.
};

}  // namespace xjitc::mlir
