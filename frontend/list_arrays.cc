#include "frontend/list_arrays.h"

#include <sys/mman.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include <map>
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "frontend/arrays/formats.h"
#include "llvm/Support/MemoryBuffer.h"
#include "nlohmann/json.hpp"

namespace xjitc {
namespace {

using Listing = absl::StatusOr<std::vector<ListedArray>>;

constexpr size_t kCheckedBytes = 16 << 20;

bool IsSafetensors(absl::string_view file) {
  return file.size() > sizeof(uint64_t) && file[sizeof(uint64_t) - 1] == 0 &&
         file[sizeof(uint64_t)] == '{';
}

Listing List(const std::string& path, bool may_be_index);

Listing ListShards(const std::string& path, absl::string_view text) {
  nlohmann::json index =
      nlohmann::json::parse(text.begin(), text.end(), /*cb=*/nullptr, /*allow_exceptions=*/false,
                            /*ignore_comments=*/true);
  if (!index.is_object() || !index["weight_map"].is_object()) {
    return ErrorAt(WholeFile(path),
                   "it is not .safetensors, .npz, or an index with a `weight_map`");
  }
  std::map<std::string, std::set<std::string>> shards;
  for (const auto& [name, shard] : index["weight_map"].items()) {
    if (!shard.is_string())
      return ErrorAt(WholeFile(path), "it names no file for `%s`", absl::CHexEscape(name));
    shards[shard.get<std::string>()].insert(name);
  }
  std::vector<ListedArray> arrays;
  for (auto& [shard, names] : shards) {
    std::string shard_path = std::filesystem::path(path).parent_path() / shard;
    ASSIGN_OR_RETURN(std::vector<ListedArray> own, List(shard_path, /*may_be_index=*/false));
    for (ListedArray& array : own) {
      if (names.erase(array.name) > 0) arrays.push_back(std::move(array));
    }
    if (names.empty()) continue;
    return ErrorAt(WholeFile(shard_path), "it lacks `%s`, which its index says that it has",
                   absl::CHexEscape(*names.begin()));
  }
  return arrays;
}

// LLVM's `dontNeedIfMmap` calls `posix_madvise`, with which glibc does nothing.
void Release(const llvm::MemoryBuffer& file) {
  if (file.getBufferKind() != llvm::MemoryBuffer::MemoryBuffer_MMap) return;
  madvise(const_cast<char*>(file.getBufferStart()), file.getBufferSize(), MADV_DONTNEED);
}

Listing List(const std::string& path, bool may_be_index) {
  auto opened =
      llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!opened) return ErrorAt(WholeFile(path), "cannot read it: %s", opened.getError().message());
  std::shared_ptr<llvm::MemoryBuffer> mapping = std::move(*opened);
  absl::string_view file(mapping->getBufferStart(), mapping->getBufferSize());
  bool is_npz = !IsSafetensors(file) && absl::StartsWith(file, "PK");
  if (may_be_index && !is_npz && !IsSafetensors(file)) return ListShards(path, file);
  Listing arrays = is_npz ? ListNpz(file) : ListSafetensors(file);
  if (!arrays.ok())
    return ErrorAt(WholeFile(path), "cannot read its arrays: %s", arrays.status().message());
  for (ListedArray& array : *arrays) {
    array.file = path;
    array.release = [mapping] { Release(*mapping); };
  }
  Release(*mapping);
  return arrays;
}

}  // namespace

bool ListedArray::Fits(const Shape& wanted) const {
  auto is_same = [](int64_t size, int64_t stated) {
    return size == stated || stated == Shape::kUnbounded;
  };
  if (!std::ranges::equal(shape.dims, wanted.dims, is_same)) return false;
  if (is_raw) return IsNarrow(wanted.type) && ByteWidth(shape.type) == ByteWidth(wanted.type);
  return shape.type == wanted.type || (IsInteger(shape.type) && BitWidth(shape.type) == 8 &&
                                       IsInteger(wanted.type) && IsNarrow(wanted.type));
}

absl::StatusOr<ListedArray::Elements> ListedArray::ReadAs(const Shape& wanted) const {
  absl::StatusOr<Elements> elements = read();
  if (!elements.ok())
    return ErrorAt(WholeFile(file), "cannot read %s: %s", ToString(), elements.status().message());
  if (is_raw || shape.type == wanted.type) return elements;
  int count = 1 << BitWidth(wanted.type);
  int least = IsSigned(wanted.type) ? -count / 2 : 0;
  auto fits = [&, is_signed = IsSigned(shape.type)](std::byte byte) {
    int value = is_signed ? static_cast<int8_t>(byte) : static_cast<int>(byte);
    return value >= least && value < least + count;
  };
  for (std::span rest = elements->bytes; !rest.empty(); release()) {
    size_t size = std::min(rest.size(), kCheckedBytes);
    if (!std::ranges::all_of(std::exchange(rest, rest.subspan(size)).first(size), fits)) {
      return ErrorAt(WholeFile(file), "%s has values that %s cannot hold", ToString(),
                     Spelling(wanted.type));
    }
  }
  return elements;
}

std::string ListedArray::ToString() const {
  std::string type =
      is_raw ? absl::StrFormat("raw V%d[%s]", ByteWidth(shape.type), absl::StrJoin(shape.dims, ","))
             : shape.ToString();
  return absl::StrFormat("`%s` %s", absl::Utf8SafeCHexEscape(name), type);
}

absl::StatusOr<std::vector<ListedArray>> ListArraysIn(const std::string& path) {
  return List(path, /*may_be_index=*/true);
}

}  // namespace xjitc
