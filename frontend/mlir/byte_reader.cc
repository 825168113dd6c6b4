#include "frontend/mlir/byte_reader.h"

#include <bit>
#include <cstring>

namespace xjitc::mlir {

void ByteReader::Damaged(absl::string_view what) {
  if (!ok()) return;
  Fail(ErrorAt(file_->location, "this MLIR bytecode is damaged: %s, near byte %d", what,
               rest_.data() == nullptr ? 0 : rest_.data() - file_->bytes.data()));
}

absl::string_view ByteReader::Bytes(uint64_t count) {
  if (count > rest_.size()) Damaged("it ends early");
  if (!ok()) return {};
  absl::string_view bytes = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return bytes;
}

uint8_t ByteReader::Byte() {
  absl::string_view byte = Bytes(1);
  return byte.empty() ? 0 : byte[0];
}

absl::string_view ByteReader::UntilZero() {
  absl::string_view text = Bytes(rest_.find('\0'));
  Byte();
  return text;
}

// The zeros at the low end of the first byte count the bytes that follow it.
uint64_t ByteReader::Number() {
  uint8_t first = Byte();
  int extra = std::countr_zero(first);
  absl::string_view bytes = Bytes(extra);
  uint64_t high = 0;
  if (!bytes.empty()) std::memcpy(&high, bytes.data(), bytes.size());
  return extra == 8 ? high : high << (7 - extra) | first >> (extra + 1);
}

int64_t ByteReader::Signed() {
  auto [magnitude, is_negative] = NumberAndFlag();
  return static_cast<int64_t>(is_negative ? ~magnitude : magnitude);
}

ByteReader::Flagged ByteReader::NumberAndFlag() {
  uint64_t number = Number();
  return {number >> 1, (number & 1) != 0};
}

uint64_t ByteReader::Count() {
  uint64_t count = Number();
  if (count > rest_.size()) Damaged("a list is longer than the rest of its section");
  return ok() ? count : 0;
}

Dims ByteReader::SignedList() {
  Dims list(Count());
  for (int64_t& value : list) value = Signed();
  return list;
}

void ByteReader::Align(uint64_t alignment) {
  if (!std::has_single_bit(alignment)) Damaged("an alignment is no power of two");
  if (ok()) Bytes(-static_cast<uint64_t>(rest_.data() - file_->bytes.data()) & (alignment - 1));
}

ByteReader::Section ByteReader::NextSection() {
  constexpr uint8_t kIsAligned = 0x80;
  uint8_t id = Byte();
  uint64_t size = Number();
  if ((id & kIsAligned) != 0) Align(Number());
  return {static_cast<uint8_t>(id & ~kIsAligned), Part(size)};
}

}  // namespace xjitc::mlir
