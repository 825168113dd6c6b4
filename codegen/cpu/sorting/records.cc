#include "codegen/cpu/sorting/records.h"

#include "codegen/emit/convert.h"
#include "codegen/emit/float_bits.h"

namespace xjitc {
namespace {

int KeyBits(ElementType type) { return 8 * ByteWidth(type); }

uint64_t Ones(int count) { return ~uint64_t{0} >> (64 - count); }

// Turns a signed key of `bits` into an unsigned field.
uint64_t FieldMask(int bits, bool descending) {
  return descending ? Ones(bits - 1) : uint64_t{1} << (bits - 1);
}

}  // namespace

uint64_t RecordFormat::WordBias() const {
  return uint64_t{1} << (word_type() == kF64 ? RecordLayout::kBitsInDouble
                                             : BitWidth(word_type()) - 1);
}

Record RecordFormat::Pack(const Values& fields) const {
  ElementType bits_type = UnsignedType(BitWidth(word_type()));
  Record record(word_count(), fields[0].emitter().Constant(bits_type, 0));
  for (size_t i = 0; i < fields.size(); ++i) {
    Value& word = record[layout_.fields[i].word];
    word = word | Cast(fields[i], bits_type) << layout_.fields[i].shift;
  }
  for (Value& word : record) word = Bitcast(word ^ WordBias(), word_type());
  return record;
}

Value RecordFormat::Unpack(const Record& record, int field) const {
  auto [word, shift, bits] = layout_.fields[field];
  return (BitsOf(record[word]) ^ WordBias()) >> shift & Ones(bits);
}

Value RecordFormat::Positions(Value first, int lanes) const {
  ElementType type = UnsignedType(BitWidth(word_type()));
  return Cast(first, type) + first.emitter().LaneNumbers(type, lanes);
}

Record RecordFormat::Last(Emitter& emitter, int lanes) const {
  Value word = word_type() == kF64
                   ? emitter.Constant(kF64, kInfinity, lanes)
                   : emitter.Constant(word_type(), Ones(BitWidth(word_type()) - 1), lanes);
  return Record(word_count(), word);
}

Value KeyField(Value x, bool descending) {
  return BitsOf(TotalOrderKey(x)) ^ FieldMask(KeyBits(x.type()), descending);
}

Value FromKeyField(Value field, ElementType type, bool descending) {
  int bits = KeyBits(type);
  return FromTotalOrderKey(Cast(field ^ FieldMask(bits, descending), SignedType(bits)), type);
}

RecordArray RecordArray::operator+(ValueOrNumber vectors) const {
  return At(words_ + vectors.ToValue(words_.emitter(), kIndexType) * (word_count_ * lanes_));
}

Record RecordArray::Load() const {
  Record record(word_count_);
  for (int word = 0; word < word_count_; ++word)
    record[word] = (words_ + word * lanes_).Load(lanes_);
  return record;
}

void RecordArray::Store(const Record& record) const {
  for (int word = 0; word < word_count_; ++word) (words_ + word * lanes_).Store(record[word]);
}

Pointer RecordArray::FirstWordOf(Value position) const {
  return words_ + (position + (position & -lanes_) * (word_count_ - 1));
}

Record RecordArray::LoadOne(Value position) const {
  Pointer first = FirstWordOf(position);
  Record record(word_count_);
  for (int word = 0; word < word_count_; ++word) record[word] = (first + word * lanes_).Load();
  return record;
}

void RecordArray::StoreOne(Value position, const Record& record) const {
  Pointer first = FirstWordOf(position);
  for (int word = 0; word < word_count_; ++word) (first + word * lanes_).Store(record[word]);
}

}  // namespace xjitc
