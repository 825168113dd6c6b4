// NumPy's `.npy`: a magic string, a version, a Python dictionary that describes the array, and then
// its elements.

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "frontend/arrays/formats.h"

namespace xjitc {
namespace {

constexpr absl::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = kMagic.size() + 2;  // After the two bytes of the version.
constexpr int64_t kDataAlignment = 64;

struct NumpyType {
  absl::string_view code;
  ElementType type;
  bool is_raw = false;
};

// `f1` is how ml_dtypes describes f8e5m2.
constexpr NumpyType kNumpyTypes[] = {
    {"b1", kPred},     {"i1", kS8},        {"i2", kS16}, {"i4", kS32},   {"i8", kS64},
    {"u1", kU8},       {"u2", kU16},       {"u4", kU32}, {"u8", kU64},   {"f2", kF16},
    {"f4", kF32},      {"f8", kF64},       {"c8", kC64}, {"c16", kC128}, {"f1", kU8, true},
    {"V1", kU8, true}, {"V2", kU16, true},
};

struct Header {
  Shape shape;
  bool is_raw = false;
  bool big_endian = false;
  bool column_major = false;
};

// The text of `dictionary` from the value of `key` on; empty if there is no such key.
absl::string_view ValueOf(absl::string_view dictionary, absl::string_view key) {
  size_t colon = dictionary.find(':', dictionary.find(absl::StrCat("'", key, "'")));
  if (colon == absl::string_view::npos) return {};
  return absl::StripLeadingAsciiWhitespace(dictionary.substr(colon + 1));
}

std::optional<absl::string_view> Enclosed(absl::string_view text, char open, char close) {
  size_t end = text.find(close, 1);
  if (end == absl::string_view::npos || text.front() != open) return std::nullopt;
  return text.substr(1, end - 1);
}

absl::StatusOr<Header> ParseHeader(absl::string_view dictionary) {
  std::optional<absl::string_view> code = Enclosed(ValueOf(dictionary, "descr"), '\'', '\'');
  std::optional<absl::string_view> sizes = Enclosed(ValueOf(dictionary, "shape"), '(', ')');
  absl::string_view order = ValueOf(dictionary, "fortran_order");
  Header header{.column_major = absl::StartsWith(order, "True")};
  if (!code || !sizes || !(header.column_major || absl::StartsWith(order, "False"))) {
    return Fact("the header does not describe an array of numbers");
  }
  header.big_endian = absl::StartsWith(*code, ">");
  code->remove_prefix(code->find_first_of("<>|=") == 0 ? 1 : 0);
  const NumpyType* type = std::ranges::find(kNumpyTypes, *code, &NumpyType::code);
  if (type == std::end(kNumpyTypes)) {
    return Fact("HLO has no type for NumPy's `%s`", absl::CHexEscape(*code));
  }
  header.shape.type = type->type;
  header.is_raw = type->is_raw;
  for (absl::string_view size : absl::StrSplit(*sizes, ',', absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(size, &header.shape.dims.emplace_back())) {
      return Fact("`%s` is not the size of a dimension", absl::CHexEscape(size));
    }
  }
  return header;
}

void SwapBytes(Literal& array) {
  std::span<std::byte> bytes = array.mutable_bytes();
  int width = ByteWidth(RealType(array.shape().type));
  for (auto number = bytes.begin(); number != bytes.end(); number += width) {
    std::reverse(number, number + width);
  }
}

// Its bytes are those of the row-major array whose dimensions are reversed.
Literal ToRowMajor(const Literal& column_major) {
  const Shape& shape = column_major.shape();
  Dims reversed = Sequence(0, shape.rank());
  std::ranges::reverse(reversed);
  return column_major.Reinterpret(Shape::Array(shape.type, Pick(shape.dims, reversed)))
      .Transposed(reversed);
}

// Version 1 gives the length of the header in two bytes, and later ones in four.
size_t LengthBytes(int version) { return version == 1 ? 2 : 4; }

std::string TypeCode(ElementType type) {
  const NumpyType* known = std::ranges::find(kNumpyTypes, type, &NumpyType::type);
  if (known == std::end(kNumpyTypes)) return absl::StrCat("|V", ByteWidth(type));
  return absl::StrCat(ByteWidth(type) == 1 ? "|" : "<", known->code);
}

// Takes it off the front of `file`.
absl::StatusOr<Header> TakeHeader(absl::string_view& file) {
  if (!absl::StartsWith(file, kMagic) || file.size() < kLengthOffset + sizeof(uint32_t)) {
    return Fact("it does not start as an .npy file does");
  }
  size_t length_bytes = LengthBytes(file[kMagic.size()]);
  uint32_t header_bytes = 0;
  std::memcpy(&header_bytes, &file[kLengthOffset], length_bytes);
  file.remove_prefix(kLengthOffset + length_bytes);
  if (header_bytes > file.size()) return Fact("it ends inside its header");
  return ParseHeader(std::exchange(file, file.substr(header_bytes)).substr(0, header_bytes));
}

}  // namespace

absl::StatusOr<ListedArray> ReadNpyHeader(absl::string_view start) {
  ASSIGN_OR_RETURN(Header header, TakeHeader(start));
  RETURN_IF_ERROR(CheckSize(header.shape, std::nullopt));
  return ListedArray{.shape = header.shape, .is_raw = header.is_raw};
}

absl::StatusOr<StoredArray> DecodeNpy(absl::string_view file) {
  ASSIGN_OR_RETURN(Header header, TakeHeader(file));
  ASSIGN_OR_RETURN(Literal value, ArrayFromBytes(header.shape, file));
  if (header.big_endian) SwapBytes(value);
  if (header.column_major) value = ToRowMajor(value);
  return StoredArray{.value = std::move(value), .is_raw = header.is_raw};
}

std::string EncodeNpy(const Literal& array) {
  const Shape& shape = array.shape();
  std::string header = absl::StrFormat("{'descr': '%s', 'fortran_order': False, 'shape': (%s%s), }",
                                       TypeCode(shape.type), absl::StrJoin(shape.dims, ", "),
                                       shape.rank() == 1 ? "," : "");
  int64_t start = kLengthOffset + LengthBytes(1);
  header.resize(RoundUp(start + std::ssize(header) + 1, kDataAlignment) - start, ' ');
  header.back() = '\n';
  std::string version_and_length = {1, 0, static_cast<char>(header.size()),
                                    static_cast<char>(header.size() >> 8)};
  return absl::StrCat(kMagic, version_and_length, header, BytesOf(array));
}

}  // namespace xjitc
