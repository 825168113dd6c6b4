// Puts the runtime's own structs, and the arrays and text that they point to, into an object.

#pragma once

#include <algorithm>

#include "codegen/artifact/object_builder.h"

namespace xjitc {

// An array of the runtime's own structs inside an object. Numbers are simply assigned.
template <typename Row>
class Table {
 public:
  using Address = ObjectBuilder::Address;

  Table(ObjectBuilder& object, size_t count)
      : object_(object),
        bytes_(object.Allocate(count * sizeof(Row))),
        start_(object.Append(ObjectBuilder::kReadOnlyOnceRelocated, bytes_, alignof(Row))) {}

  Row& operator[](size_t i) { return reinterpret_cast<Row*>(bytes_.data())[i]; }
  Address address(int64_t i = 0) const { return start_ + i * int64_t{sizeof(Row)}; }
  // `field` is part of a row.
  template <typename T>
  void Point(T* const& field, Address target) {
    object_.StorePointer(start_ + (reinterpret_cast<const std::byte*>(&field) - bytes_.data()),
                         target);
  }

 private:
  ObjectBuilder& object_;
  std::span<std::byte> bytes_;
  Address start_;
};

template <typename T>
ObjectBuilder::Address AddValues(ObjectBuilder& object, const std::vector<T>& values) {
  std::span<std::byte> bytes = object.Allocate(values.size() * sizeof(T));
  std::ranges::copy(std::as_bytes(std::span(values)), bytes.begin());
  return object.Append(ObjectBuilder::kReadOnly, bytes, alignof(T));
}

inline ObjectBuilder::Address AddText(ObjectBuilder& object, const std::string& text) {
  return AddValues(object, std::vector(text.c_str(), text.c_str() + text.size() + 1));
}

}  // namespace xjitc
