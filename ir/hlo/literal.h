// A value known at compile time, or read from an array file.

#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "ir/hlo/shape.h"

namespace xjitc {

// An array's elements lie in row-major order whatever its layout says, as the C API has them.
// Copies share their bytes until one is written.
class Literal {
 public:
  Literal() = default;  // The empty tuple.
  // All bytes zero.
  explicit Literal(Shape shape);
  Literal(Shape shape, std::vector<std::byte> bytes);
  static Literal Tuple(std::vector<Literal> elements);
  // A value of `shape` that holds `arrays`, depth first, and zeros where they run out.
  static Literal FromArrays(const Shape& shape, std::span<const Literal> arrays);
  // Rounds to nearest even, or for an integer type wraps.
  static Literal FromDouble(ElementType type, double value);
  static Literal FromInteger(ElementType type, int64_t value);
  template <typename T>
  static Literal FromVector(Shape shape, const std::vector<T>& values) {
    std::span<const std::byte> bytes = std::as_bytes(std::span(values));
    return {std::move(shape), {bytes.begin(), bytes.end()}};
  }

  const Shape& shape() const { return shape_; }
  const std::vector<Literal>& elements() const { return elements_; }
  std::vector<Literal> Arrays() const;  // Depth first.
  std::span<const std::byte> bytes() const;
  std::span<std::byte> mutable_bytes();
  // The same bytes as an array of another shape.
  Literal Reinterpret(Shape shape) const;

  // As the `transpose` op.
  Literal Transposed(const Dims& permutation) const;
  // Zeroes the bits of each byte that a narrow type leaves spare, and makes each pred 0 or 1.
  void ClearSpareBits();

  // Access to element `index` of a real array. `Bits` is its representation, zero-extended.
  uint64_t GetBits(int64_t index) const;
  int64_t GetInteger(int64_t index) const;  // Of an integer or pred array.
  double GetDouble(int64_t index) const;
  void SetBits(int64_t index, uint64_t bits);
  void SetInteger(int64_t index, int64_t value);
  void SetDouble(int64_t index, double value);

  // Whether the array has elements, all with the same bits.
  bool IsSplat() const;
  // Bit for bit.
  bool operator==(const Literal& other) const;

 private:
  Shape shape_;
  std::shared_ptr<std::vector<std::byte>> bytes_;
  std::vector<Literal> elements_;
};

}  // namespace xjitc
