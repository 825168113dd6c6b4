#include "ir/hlo/literal.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "ir/hlo/float_format.h"
#include "ir/support/error.h"
#include "llvm/Support/MathExtras.h"

namespace xjitc {

static_assert(std::endian::native == std::endian::little);

namespace {

Literal TakeArrays(const Shape& shape, std::span<const Literal>& next) {
  if (shape.is_array() && !next.empty()) return std::exchange(next, next.subspan(1)).front();
  if (!shape.is_tuple()) return Literal(shape);
  std::vector<Literal> elements;
  for (const Shape& element : shape.elements) elements.push_back(TakeArrays(element, next));
  return Literal::Tuple(std::move(elements));
}

}  // namespace

Literal::Literal(Shape shape) : shape_(std::move(shape)) {
  for (const Shape& element : shape_.elements) elements_.emplace_back(element);
  if (shape_.is_array()) bytes_ = std::make_shared<std::vector<std::byte>>(shape_.size_bytes());
}

Literal::Literal(Shape shape, std::vector<std::byte> bytes)
    : shape_(std::move(shape)), bytes_(std::make_shared<std::vector<std::byte>>(std::move(bytes))) {
  CHECK(shape_.is_array() && std::ssize(*bytes_) == shape_.size_bytes());
}

Literal Literal::Tuple(std::vector<Literal> elements) {
  Literal tuple;
  for (const Literal& element : elements) tuple.shape_.elements.push_back(element.shape());
  tuple.elements_ = std::move(elements);
  return tuple;
}

Literal Literal::FromArrays(const Shape& shape, std::span<const Literal> arrays) {
  return TakeArrays(shape, arrays);
}

Literal Literal::FromDouble(ElementType type, double value) {
  Literal parts(Shape::Array(RealType(type), {IsComplex(type) ? 2 : 1}));
  parts.SetDouble(0, value);
  return parts.Reinterpret(Shape::Array(type));
}

Literal Literal::FromInteger(ElementType type, int64_t value) {
  if (IsFloat(type) || IsComplex(type)) return FromDouble(type, static_cast<double>(value));
  Literal scalar(Shape::Array(type));
  scalar.SetInteger(0, value);
  return scalar;
}

std::vector<Literal> Literal::Arrays() const {
  if (shape_.is_array()) return {*this};
  std::vector<Literal> arrays;
  for (const Literal& element : elements_) arrays = Join(std::move(arrays), element.Arrays());
  return arrays;
}

std::span<const std::byte> Literal::bytes() const {
  return bytes_ ? *bytes_ : std::span<const std::byte>();
}

std::span<std::byte> Literal::mutable_bytes() {
  if (!bytes_) return {};
  if (bytes_.use_count() > 1) bytes_ = std::make_shared<std::vector<std::byte>>(*bytes_);
  return *bytes_;
}

Literal Literal::Reinterpret(Shape shape) const {
  CHECK(shape.size_bytes() == shape_.size_bytes());
  Literal result = *this;
  result.shape_ = std::move(shape);
  return result;
}

Literal Literal::Transposed(const Dims& permutation) const {
  Shape shape = Shape::Array(shape_.type, Pick(shape_.dims, permutation));
  if (std::ranges::is_sorted(permutation)) return Reinterpret(std::move(shape));
  Dims strides = Pick(RowMajorStrides(shape_.dims), permutation);
  int width = ByteWidth(shape_.type);
  Dims index(strides.size());
  int64_t source = 0;
  std::vector<std::byte> moved(bytes_->size());
  for (size_t offset = 0; offset < moved.size(); offset += width) {
    std::memcpy(&moved[offset], &(*bytes_)[source * width], width);
    for (int64_t d = shape.rank() - 1; d >= 0; --d) {
      source += strides[d];
      if (++index[d] < shape.dims[d]) break;
      source -= strides[d] * std::exchange(index[d], 0);
    }
  }
  return {std::move(shape), std::move(moved)};
}

void Literal::ClearSpareBits() {
  if (BitWidth(shape_.type) >= 8) return;
  auto mask = static_cast<std::byte>((1 << BitWidth(shape_.type)) - 1);
  for (std::byte& byte : mutable_bytes()) {
    byte = shape_.type == kPred ? static_cast<std::byte>(byte != std::byte{0}) : byte & mask;
  }
}

uint64_t Literal::GetBits(int64_t index) const {
  CHECK(!IsComplex(shape_.type));
  int width = ByteWidth(shape_.type);
  uint64_t bits = 0;
  std::memcpy(&bits, bytes_->data() + index * width, width);
  return bits & llvm::maskTrailingOnes<uint64_t>(BitWidth(shape_.type));
}

int64_t Literal::GetInteger(int64_t index) const {
  uint64_t bits = GetBits(index);
  return IsSigned(shape_.type) ? llvm::SignExtend64(bits, BitWidth(shape_.type))
                               : static_cast<int64_t>(bits);
}

double Literal::GetDouble(int64_t index) const {
  ElementType type = shape_.type;
  uint64_t bits = GetBits(index);
  if (IsFloat(type)) return FloatFromBits(type, bits);
  return IsSigned(type) ? static_cast<double>(GetInteger(index)) : static_cast<double>(bits);
}

void Literal::SetBits(int64_t index, uint64_t bits) {
  CHECK(!IsComplex(shape_.type));
  int width = ByteWidth(shape_.type);
  bits &= llvm::maskTrailingOnes<uint64_t>(BitWidth(shape_.type));
  std::memcpy(mutable_bytes().data() + index * width, &bits, width);
}

void Literal::SetInteger(int64_t index, int64_t value) {
  if (IsFloat(shape_.type)) return SetDouble(index, static_cast<double>(value));
  SetBits(index, shape_.type == kPred ? value != 0 : value);
}

void Literal::SetDouble(int64_t index, double value) {
  ElementType type = shape_.type;
  if (IsFloat(type)) return SetBits(index, FloatToBits(type, value));
  if (type == kPred) return SetBits(index, value != 0);
  SetBits(index, value < 0 ? static_cast<int64_t>(value) : static_cast<uint64_t>(value));
}

bool Literal::IsSplat() const {
  std::span<const std::byte> all = bytes();
  return !all.empty() && std::equal(all.begin() + ByteWidth(shape_.type), all.end(), all.begin());
}

bool Literal::operator==(const Literal& other) const {
  return shape_ == other.shape_ && elements_ == other.elements_ &&
         (bytes_ == other.bytes_ || std::ranges::equal(bytes(), other.bytes()));
}

}  // namespace xjitc
