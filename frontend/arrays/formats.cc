// What the formats of array files share: an array's elements as plain bytes.

#include "frontend/arrays/formats.h"

#include <algorithm>

#include "llvm/Support/MathExtras.h"

namespace xjitc {

absl::Status CheckSize(const Shape& shape, std::optional<int64_t> size_bytes) {
  // An empty array's other sizes must not overflow either, so zeros count as ones here.
  int64_t bound = ByteWidth(shape.type);
  for (int64_t size : shape.dims) {
    if (size < 0 || llvm::MulOverflow(bound, std::max<int64_t>(size, 1), bound) != 0) {
      return Fact("%s is not a possible shape", shape.ToString());
    }
  }
  if (size_bytes && shape.size_bytes() != *size_bytes) {
    return Fact("%s takes %d bytes, but %d are there", shape.ToString(), shape.size_bytes(),
                *size_bytes);
  }
  return absl::OkStatus();
}

absl::StatusOr<Literal> ArrayFromBytes(Shape shape, absl::string_view data) {
  RETURN_IF_ERROR(CheckSize(shape, std::ssize(data)));
  std::span<const std::byte> bytes = std::as_bytes(std::span(data.data(), data.size()));
  return Literal(std::move(shape), {bytes.begin(), bytes.end()});
}

absl::string_view BytesOf(const Literal& array) {
  return {reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size()};
}

}  // namespace xjitc
