// What the formats of array files share: an array's elements as plain bytes.

#include "frontend/arrays/formats.h"

#include <algorithm>

#include "llvm/Support/MathExtras.h"

namespace xjitc {

absl::StatusOr<Literal> ArrayFromBytes(Shape shape, absl::string_view data) {
  // An empty array's other sizes must not overflow either, so zeros count as ones here.
  int64_t bound = ByteWidth(shape.type);
  for (int64_t size : shape.dims) {
    if (size < 0 || llvm::MulOverflow(bound, std::max<int64_t>(size, 1), bound) != 0) {
      return Fact("%s is not a possible shape", shape.ToString());
    }
  }
  if (shape.size_bytes() != std::ssize(data)) {
    return Fact("%s takes %d bytes, but %d are there", shape.ToString(), shape.size_bytes(),
                data.size());
  }
  std::span<const std::byte> bytes = std::as_bytes(std::span(data.data(), data.size()));
  return Literal(std::move(shape), {bytes.begin(), bytes.end()});
}

absl::string_view BytesOf(const Literal& array) {
  return {reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size()};
}

}  // namespace xjitc
