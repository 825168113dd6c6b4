// Reads the primitives of MLIR's bytecode from a part of a file.
//
// The first error sticks, for all readers of the file. From then on each gives zeros and is at its
// end, so every loop ends.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/support/dims.h"
#include "ir/support/error.h"

namespace xjitc::mlir {

class ByteReader {
 public:
  struct File {
    absl::string_view bytes;
    Location location;
    absl::Status status;
  };
  // A number whose lowest bit is a flag.
  struct Flagged {
    uint64_t number;
    bool flag;
  };
  struct Section;

  explicit ByteReader(File& file) : ByteReader(file, file.bytes) {}
  ByteReader(File& file, absl::string_view part) : file_(&file), rest_(part) {}

  bool ok() const { return file_->status.ok(); }
  bool AtEnd() const { return rest_.empty() || !ok(); }
  absl::string_view rest() const { return rest_; }
  void Fail(absl::Status error) { file_->status.Update(std::move(error)); }
  // Says that the file is damaged here.
  void Damaged(absl::string_view what);

  uint8_t Byte();
  absl::string_view Bytes(uint64_t count);
  ByteReader Part(uint64_t size) { return {*file_, Bytes(size)}; }
  absl::string_view UntilZero();
  uint64_t Number();
  int64_t Signed();
  Flagged NumberAndFlag();
  // The length of a list whose items take at least a byte each.
  uint64_t Count();
  Dims SignedList();
  // Skips padding up to a multiple of `alignment` in the file.
  void Align(uint64_t alignment);
  Section NextSection();

  // `table[index]`, or null after failing.
  template <typename Table>
  auto* Lookup(Table& table, uint64_t index) {
    if (index >= table.size()) Damaged("a reference is out of range");
    return ok() ? &table[index] : nullptr;
  }

 private:
  File* file_;
  absl::string_view rest_;
};

struct ByteReader::Section {
  uint8_t id;
  ByteReader contents;
};

}  // namespace xjitc::mlir
