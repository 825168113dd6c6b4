// `.safetensors`: the length of a JSON header, the header, and then the bytes of all the arrays.

#include <algorithm>
#include <cstring>
#include <map>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "frontend/arrays/formats.h"
#include "nlohmann/json.hpp"

namespace xjitc {
namespace {

using Json = nlohmann::json;

struct TypeName {
  absl::string_view name;
  ElementType type;
};

constexpr TypeName kTypeNames[] = {
    {"BOOL", kPred},         {"I8", kS8},   {"I16", kS16},        {"I32", kS32},
    {"I64", kS64},           {"U8", kU8},   {"U16", kU16},        {"U32", kU32},
    {"U64", kU64},           {"F16", kF16}, {"BF16", kBF16},      {"F32", kF32},
    {"F64", kF64},           {"C64", kC64}, {"F8_E5M2", kF8E5M2}, {"F8_E4M3", kF8E4M3FN},
    {"F8_E8M0", kF8E8M0FNU},
};

std::optional<Dims> Sizes(const Json& entry, const char* key) {
  auto list = entry.find(key);
  if (list == entry.end() || !list->is_array()) return std::nullopt;
  Dims sizes;
  for (const Json& size : *list) {
    if (!size.is_number_unsigned() || size.get<int64_t>() < 0) return std::nullopt;
    sizes.push_back(size.get<int64_t>());
  }
  return sizes;
}

struct Entry {
  int64_t offset;
  ListedArray array;
};

absl::StatusOr<Entry> DecodeTensor(const Json& entry, absl::string_view data) {
  std::optional<Dims> dims = Sizes(entry, "shape");
  std::optional<Dims> range = Sizes(entry, "data_offsets");
  auto dtype = entry.find("dtype");
  if (!dims || !range || range->size() != 2 || dtype == entry.end() || !dtype->is_string()) {
    return Fact("it needs a `dtype`, a `shape` and two `data_offsets`");
  }
  absl::string_view name = dtype->get_ref<const std::string&>();
  const TypeName* type = std::ranges::find(kTypeNames, name, &TypeName::name);
  if (type == std::end(kTypeNames)) {
    return Fact("the type `%s` is not supported", absl::CHexEscape(name));
  }
  int64_t begin = range->front();
  int64_t end = range->back();
  if (begin > end || end > std::ssize(data)) return Fact("its bytes lie outside the file");
  Shape shape = Shape::Array(type->type, *dims);
  RETURN_IF_ERROR(CheckSize(shape, end - begin));
  ListedArray::Elements elements = {std::as_bytes(std::span(data.data() + begin, end - begin))};
  return Entry{begin, {.shape = shape, .read = [elements] { return elements; }}};
}

}  // namespace

absl::StatusOr<std::vector<ListedArray>> ListSafetensors(absl::string_view file) {
  uint64_t header_bytes = 0;
  if (file.size() < sizeof header_bytes) return Fact("it ends inside its header");
  std::memcpy(&header_bytes, file.data(), sizeof header_bytes);
  file.remove_prefix(sizeof header_bytes);
  if (header_bytes > file.size()) return Fact("it ends inside its header");
  Json header = Json::parse(file.begin(), file.begin() + header_bytes, /*cb=*/nullptr,
                            /*allow_exceptions=*/false);
  if (!header.is_object()) return Fact("its header is not a JSON object");
  header.erase("__metadata__");

  std::multimap<int64_t, ListedArray> by_offset;
  for (const auto& [name, entry] : header.items()) {
    absl::StatusOr<Entry> tensor = DecodeTensor(entry, file.substr(header_bytes));
    if (!tensor.ok()) {
      return Fact("in `%s`: %s", absl::CHexEscape(name), tensor.status().message());
    }
    tensor->array.name = name;
    by_offset.emplace(tensor->offset, std::move(tensor->array));
  }
  std::vector<ListedArray> arrays;
  for (auto& [offset, array] : by_offset) arrays.push_back(std::move(array));
  return arrays;
}

absl::StatusOr<std::vector<StoredArray>> DecodeSafetensors(absl::string_view file) {
  ASSIGN_OR_RETURN(std::vector<ListedArray> listed, ListSafetensors(file));
  std::vector<StoredArray> arrays;
  for (const ListedArray& array : listed) {
    std::span<const std::byte> bytes = array.read()->bytes;
    arrays.push_back({array.name, Literal(array.shape, {bytes.begin(), bytes.end()})});
  }
  return arrays;
}

absl::StatusOr<std::string> EncodeSafetensors(const std::vector<StoredArray>& arrays) {
  Json header = Json::object();
  size_t offset = 0;
  for (const StoredArray& array : arrays) {
    const Shape& shape = array.value.shape();
    const TypeName* type = std::ranges::find(kTypeNames, shape.type, &TypeName::type);
    if (type == std::end(kTypeNames)) {
      return Fact("safetensors has no type for %s, which .npz can hold", shape.ToString());
    }
    size_t end = offset + array.value.bytes().size();
    header[array.name] = {
        {"dtype", std::string(type->name)}, {"shape", shape.dims}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump();
  uint64_t header_bytes = RoundUp(std::ssize(text), sizeof header_bytes);
  text.resize(header_bytes, ' ');
  std::string file(reinterpret_cast<const char*>(&header_bytes), sizeof header_bytes);
  file += text;
  for (const StoredArray& array : arrays) absl::StrAppend(&file, BytesOf(array.value));
  return file;
}

}  // namespace xjitc
