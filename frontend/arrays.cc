// Picks the format of an array file and orders its arrays.

#include "frontend/arrays.h"

#include <map>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "frontend/arrays/formats.h"
#include "frontend/diagnostics.h"
#include "frontend/output_files.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace xjitc {
namespace {

// Goes by the content, so that a pipe or a renamed file reads too.
absl::StatusOr<std::vector<StoredArray>> Decode(absl::string_view file) {
  if (absl::StartsWith(file, "\x93NUMPY")) {
    ASSIGN_OR_RETURN(StoredArray array, DecodeNpy(file));
    return std::vector{std::move(array)};
  }
  if (file.size() > sizeof(uint64_t) && file[sizeof(uint64_t)] == '{')
    return DecodeSafetensors(file);
  if (absl::StartsWith(file, "PK")) return DecodeNpz(file);
  return Fact("it is not .npz, .npy or .safetensors");
}

absl::StatusOr<std::string> Encode(absl::string_view path, const std::vector<Literal>& values) {
  if (absl::EndsWith(path, ".npy")) {
    if (values.size() == 1) return EncodeNpy(values.front());
    return Fact("an .npy file holds one array, not %d; use .npz", values.size());
  }
  std::vector<StoredArray> arrays;
  for (const Literal& value : values)
    arrays.push_back({absl::StrCat("arr_", arrays.size()), value});
  return absl::EndsWith(path, ".safetensors") ? EncodeSafetensors(arrays) : EncodeNpz(arrays);
}

std::vector<StoredArray> InOrder(const std::vector<StoredArray>& arrays) {
  std::multimap<uint64_t, StoredArray> sorted;
  for (const StoredArray& array : arrays)
    sorted.emplace(array.position().value_or(UINT64_MAX), array);
  std::vector<StoredArray> result;
  for (const auto& [position, array] : sorted) result.push_back(array);
  return result;
}

bool Fits(const StoredArray& array, const Shape& expected) {
  const Shape& shape = array.value.shape();
  if (!array.is_raw) return shape == expected;
  return shape.dims == expected.dims && IsNarrow(expected.type) &&
         ByteWidth(shape.type) == ByteWidth(expected.type);
}

}  // namespace

std::optional<uint64_t> StoredArray::position() const {
  absl::string_view rest = name;
  uint64_t number = 0;
  if (absl::ConsumePrefix(&rest, "arr_") && absl::SimpleAtoi(rest, &number)) return number;
  return std::nullopt;
}

std::string StoredArray::TypeText() const {
  const Shape& shape = value.shape();
  if (!is_raw) return shape.ToString();
  return absl::StrFormat("raw V%d[%s]", ByteWidth(shape.type), absl::StrJoin(shape.dims, ","));
}

absl::StatusOr<std::vector<StoredArray>> ReadArrays(const std::string& path) {
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file) return ErrorAt(WholeFile(path), "cannot read it: %s", file.getError().message());
  absl::StatusOr<std::vector<StoredArray>> arrays =
      Decode({(*file)->getBufferStart(), (*file)->getBufferSize()});
  if (!arrays.ok()) {
    return ErrorAt(WholeFile(path), "cannot read its arrays: %s", arrays.status().message());
  }
  return InOrder(*arrays);
}

std::optional<Literal> ValueAs(const StoredArray& array, Shape shape) {
  const Dims& sizes = array.value.shape().dims;
  for (size_t i = 0; i < std::min(sizes.size(), shape.dims.size()); ++i) {
    if (shape.dims[i] == Shape::kUnbounded) shape.dims[i] = sizes[i];
  }
  if (!Fits(array, shape)) return std::nullopt;
  Literal value = array.value.Reinterpret(shape);
  value.ClearSpareBits();  // A file may fill them with anything, such as the sign of an s4.
  return value;
}

absl::Status WriteArrays(const std::string& path, const std::vector<Literal>& arrays) {
  absl::StatusOr<std::string> content = Encode(path, arrays);
  if (!content.ok()) return WriteError(path, std::string(content.status().message()));
  return WriteFile(path, *content);
}

}  // namespace xjitc
