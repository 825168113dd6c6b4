// NumPy's `.npz`: a zip archive of `.npy` files, compressed or not.

#include <zip.h>

#include <deque>
#include <memory>

#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "frontend/arrays/formats.h"

namespace xjitc {
namespace {

using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using ZipMember = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

// Every member is dated 1 January 1980, so that equal arrays give equal files.
constexpr uint16_t kDosEpoch = 1 << 5 | 1;
// An archive without members, which libzip declines to write.
constexpr char kEmptyArchive[22] = "PK\5\6";

ZipSource SourceOver(absl::string_view bytes) {
  return {zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free};
}

absl::StatusOr<ZipArchive> Open(const ZipSource& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  ZipArchive archive(zip_open_from_source(source.get(), flags, &error), zip_discard);
  absl::Status status = archive ? absl::OkStatus() : Fact("%s", zip_error_strerror(&error));
  zip_error_fini(&error);
  RETURN_IF_ERROR(status);
  zip_source_keep(source.get());  // The archive and the caller now share it.
  return archive;
}

// Reads piece by piece, since a damaged archive may claim any size.
std::optional<std::string> ReadToEnd(absl::FunctionRef<int64_t(char*, size_t)> read) {
  std::string content;
  std::string piece(1 << 16, '\0');
  while (int64_t count = read(piece.data(), piece.size())) {
    if (count < 0) return std::nullopt;
    content.append(piece, 0, count);
  }
  return content;
}

absl::StatusOr<StoredArray> ReadMember(zip_t* archive, int64_t index) {
  ZipMember member(zip_fopen_index(archive, index, 0), zip_fclose);
  if (!member) return Fact("%s", zip_strerror(archive));
  std::optional<std::string> content =
      ReadToEnd([&](char* piece, size_t size) { return zip_fread(member.get(), piece, size); });
  if (!content) return Fact("%s", zip_file_strerror(member.get()));
  return DecodeNpy(*content);
}

bool AddMember(zip_t* archive, const std::string& name, absl::string_view content) {
  ZipSource source = SourceOver(content);
  int64_t index = zip_file_add(archive, name.c_str(), source.get(), 0);
  if (index < 0) return false;
  zip_source_keep(source.get());
  return zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_dostime(archive, index, 0, kDosEpoch, 0) == 0;
}

}  // namespace

absl::StatusOr<std::vector<ListedArray>> ListNpz(absl::string_view file) {
  constexpr size_t kMaxHeaderBytes = 4096;
  ASSIGN_OR_RETURN(std::shared_ptr<zip_t> archive, Open(SourceOver(file), ZIP_RDONLY));
  std::vector<ListedArray> arrays;
  for (int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    absl::string_view name = absl::NullSafeStringView(zip_get_name(archive.get(), i, 0));
    ZipMember member(zip_fopen_index(archive.get(), i, 0), zip_fclose);
    std::string start(kMaxHeaderBytes, '\0');
    start.resize(member ? std::max<int64_t>(zip_fread(member.get(), start.data(), start.size()), 0)
                        : 0);
    absl::StatusOr<ListedArray> array = ReadNpyHeader(start);
    if (!array.ok()) return Fact("in `%s`: %s", absl::CHexEscape(name), array.status().message());
    array->name = std::string(absl::StripSuffix(name, ".npy"));
    array->read = [archive, i]() -> absl::StatusOr<ListedArray::Elements> {
      ASSIGN_OR_RETURN(StoredArray stored, ReadMember(archive.get(), i));
      return ListedArray::Elements{stored.value.bytes(), stored.value};
    };
    arrays.push_back(*std::move(array));
  }
  return arrays;
}

absl::StatusOr<std::vector<StoredArray>> DecodeNpz(absl::string_view file) {
  ASSIGN_OR_RETURN(ZipArchive archive, Open(SourceOver(file), ZIP_RDONLY));
  std::vector<StoredArray> arrays;
  for (int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    absl::string_view name = absl::NullSafeStringView(zip_get_name(archive.get(), i, 0));
    absl::StatusOr<StoredArray> array = ReadMember(archive.get(), i);
    if (!array.ok()) {
      return Fact("in `%s`: %s", absl::CHexEscape(name), array.status().message());
    }
    array->name = std::string(absl::StripSuffix(name, ".npy"));
    arrays.push_back(*std::move(array));
  }
  return arrays;
}

absl::StatusOr<std::string> EncodeNpz(const std::vector<StoredArray>& arrays) {
  if (arrays.empty()) return std::string(kEmptyArchive, sizeof kEmptyArchive);
  ZipSource file = SourceOver({});
  ASSIGN_OR_RETURN(ZipArchive archive, Open(file, ZIP_TRUNCATE));
  std::deque<std::string> members;  // libzip reads them only when the archive closes.
  bool added = std::ranges::all_of(arrays, [&](const StoredArray& array) {
    members.push_back(EncodeNpy(array.value));
    return AddMember(archive.get(), array.name + ".npy", members.back());
  });
  if (!added || zip_close(archive.get()) != 0) return Fact("%s", zip_strerror(archive.get()));
  std::ignore = archive.release();  // Closing it has freed it.
  members.clear();

  zip_source_open(file.get());
  std::optional<std::string> content =
      ReadToEnd([&](char* piece, size_t size) { return zip_source_read(file.get(), piece, size); });
  if (!content) return Fact("%s", zip_error_strerror(zip_source_error(file.get())));
  return *std::move(content);
}

}  // namespace xjitc
