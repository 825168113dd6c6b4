// Packs an element's sort keys into a record of machine words, whose order as numbers is the order
// that the sort wants. With the element's position as a last key no two records tie, so that any
// sorting network becomes stable.

#pragma once

#include <vector>

#include "codegen/emit/emitter.h"
#include "ir/kernel/cpu/sorts.h"

namespace xjitc {

using Record = Values;  // Most significant word first.

class RecordFormat {
 public:
  explicit RecordFormat(RecordLayout layout) : layout_(std::move(layout)) {}

  ElementType word_type() const { return layout_.word_type; }
  int word_count() const { return layout_.word_count(); }

  // Each field is an unsigned number.
  Record Pack(const Values& fields) const;
  Value Unpack(const Record& record, int field) const;  // As a u32 or u64.
  // The field that holds the positions from `first` on.
  Value Positions(Value first, int lanes) const;
  // No record comes after this one.
  Record Last(Emitter& emitter, int lanes) const;

 private:
  uint64_t WordBias() const;

  RecordLayout layout_;
};

// The field that orders as TOTALORDER orders `x`, or the other way, and its inverse.
Value KeyField(Value x, bool descending);
Value FromKeyField(Value field, ElementType type, bool descending);

// Records in memory, a vector of each word in turn.
class RecordArray {
 public:
  RecordArray(Pointer words, int word_count, int lanes)
      : words_(words), word_count_(word_count), lanes_(lanes) {}

  Pointer words() const { return words_; }
  int lanes() const { return lanes_; }
  RecordArray At(Pointer words) const { return {words, word_count_, lanes_}; }
  // The array that starts so many vectors on.
  RecordArray operator+(ValueOrNumber vectors) const;

  // Of the first vector.
  Record Load() const;
  void Store(const Record& record) const;
  Record LoadOne(Value position) const;
  void StoreOne(Value position, const Record& record) const;

 private:
  Pointer FirstWordOf(Value position) const;

  Pointer words_;
  int word_count_;
  int lanes_;
};

}  // namespace xjitc
