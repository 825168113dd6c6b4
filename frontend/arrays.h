// Reads and writes files of arrays: `.npz`, `.npy` and `.safetensors`.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/hlo/literal.h"
#include "ir/support/error.h"

namespace xjitc {

// An array as a file holds it. NumPy stores the types that it lacks as raw bytes, so only the
// reader's caller can say what they are.
struct StoredArray {
  std::string name;  // Empty in an `.npy` file.
  Literal value;     // If `is_raw`, of the unsigned type of the same width.
  bool is_raw = false;

  // The N of the name `arr_N`.
  std::optional<uint64_t> position() const;
  // "f32[2,3]" or "raw V2[2,3]".
  std::string TypeText() const;
};

// Arrays, and the name of the file that they came from.
struct ArrayFile {
  std::string name;
  std::vector<StoredArray> arrays;
};

// `arr_0`, `arr_1`, ... come in the order of their numbers, and other names in that of the file.
absl::StatusOr<std::vector<StoredArray>> ReadArrays(const std::string& path);

// `array` as a value of `shape`, if its type and sizes fit. Any size fits `Shape::kUnbounded`.
std::optional<Literal> ValueAs(const StoredArray& array, Shape shape);

// The format follows from the extension. A failure leaves an earlier file whole.
absl::Status WriteArrays(const std::string& path, const std::vector<Literal>& arrays);

}  // namespace xjitc
