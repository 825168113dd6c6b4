// Lists the arrays of a file that may be larger than memory, and reads them one at a time. It takes
// `.safetensors`, the JSON index of several such shards, and `.npz`.

#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "ir/hlo/literal.h"
#include "ir/support/error.h"

namespace xjitc {

struct ListedArray {
  // Row-major. They lie in the file's mapping, or else in `owner`.
  struct Elements {
    std::span<const std::byte> bytes;
    Literal owner;
  };

  // Whether it can stand for an array of `wanted`. Bytes can stand for narrower integers, which
  // safetensors has no types for. Any size fits `Shape::kUnbounded`.
  bool Fits(const Shape& wanted) const;
  // Checks that their values fit too.
  absl::StatusOr<Elements> ReadAs(const Shape& wanted) const;
  // "`w` f32[2,3]".
  std::string ToString() const;

  std::string name;
  Shape shape;
  bool is_raw = false;  // As a `StoredArray` can be.
  std::string file;
  std::function<absl::StatusOr<Elements>()> read;
  // Lets the system take back the memory of what has been read of the file.
  std::function<void()> release = [] {};
};

absl::StatusOr<std::vector<ListedArray>> ListArraysIn(const std::string& path);

}  // namespace xjitc
