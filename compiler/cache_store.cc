// An entry is a list of strings, each after its size and its checksum: the key, and then the fields
// of the artifact. The key covers the compiler's build, so no other build ever reads the entry.

#include "compiler/cache_store.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "frontend/output_files.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/xxhash.h"

namespace xjitc {
namespace {

namespace fs = std::filesystem;

constexpr char kExtension[] = ".xjitc-cache";

void WriteString(llvm::raw_ostream& out, const std::string& text) {
  llvm::support::endian::Writer(out, llvm::endianness::little)
      .write<uint64_t>({text.size(), llvm::xxh3_64bits(text)});
  out << text;
}

class EntryReader {
 public:
  explicit EntryReader(llvm::StringRef file) : data_(file, /*IsLittleEndian=*/true, 8) {}

  // A string that is cut short reads as empty, and so fails its checksum too.
  std::string Read() {
    uint64_t size = data_.getU64(&offset_);
    uint64_t checksum = data_.getU64(&offset_);
    llvm::StringRef text = data_.getBytes(&offset_, size);
    is_intact_ &= llvm::xxh3_64bits(text) == checksum;
    return text.str();
  }

  bool is_intact() const { return is_intact_; }

 private:
  llvm::DataExtractor data_;
  uint64_t offset_ = 0;
  bool is_intact_ = true;
};

struct StoredFile {
  fs::file_time_type last_use;
  fs::path path;
  int64_t size_bytes;
};

// Entries, and the temporary files of writers that may have been killed. The oldest come first.
std::vector<StoredFile> ListFiles(const fs::path& folder) {
  std::vector<StoredFile> files;
  std::error_code failure;
  for (fs::directory_iterator it(folder, failure), end; it != end; it.increment(failure)) {
    const fs::path& path = it->path();
    if (path.extension() != kExtension && !OutputFiles::IsTemporary(path.filename())) continue;
    StoredFile file{it->last_write_time(failure), path};
    file.size_bytes = static_cast<int64_t>(it->file_size(failure));
    if (!failure) files.push_back(std::move(file));
  }
  std::ranges::sort(files, {}, &StoredFile::last_use);
  return files;
}

}  // namespace

CacheStore::CacheStore() {
  using llvm::sys::Process;
  llvm::SmallString<0> user_caches;
  folder_ = Process::GetEnv("XJITC_CACHE_DIR").value_or("");
  if (folder_.empty() && llvm::sys::path::cache_directory(user_caches) && !user_caches.empty()) {
    folder_ = fs::path(std::string(user_caches)) / "xjitc";
  }
  uint32_t mebibytes = 0;
  if (absl::SimpleAtoi(Process::GetEnv("XJITC_CACHE_MAX_MIB").value_or(""), &mebibytes)) {
    max_bytes_ = int64_t{mebibytes} << 20;
  }
}

fs::path CacheStore::PathOf(const std::string& key) const { return folder_ / (key + kExtension); }

bool CacheStore::Contains(const std::string& key) const {
  std::error_code ignored;
  return fs::exists(PathOf(key), ignored);
}

std::optional<Artifact> CacheStore::Find(const std::string& key) const {
  auto file = llvm::MemoryBuffer::getFile(PathOf(key).string(), /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file) return std::nullopt;
  EntryReader reader((*file)->getBuffer());
  if (reader.Read() != key) return std::nullopt;
  Artifact artifact{reader.Read(), reader.Read(), reader.Read(), reader.Read()};
  for (std::string object; !(object = reader.Read()).empty();) {
    artifact.objects.push_back(std::move(object));
  }
  if (!reader.is_intact()) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(PathOf(key), fs::file_time_type::clock::now(), ignored);
  return artifact;
}

void CacheStore::Add(const std::string& key, const Artifact& artifact) const {
  auto write = [&](llvm::raw_ostream& out) {
    for (const std::string* field :
         {&key, &artifact.name, &artifact.triple, &artifact.header, &artifact.manifest}) {
      WriteString(out, *field);
    }
    for (const std::string& object : artifact.objects) WriteString(out, object);
    WriteString(out, "");
  };
  OutputFiles files;
  if (!folder_.empty() && files.MakeFolder(folder_).ok() && files.Add(PathOf(key), write).ok() &&
      files.Commit().ok()) {
    ShrinkTo(max_bytes_).IgnoreError();
  }
}

CacheStore::Usage CacheStore::Measure() const {
  Usage usage;
  for (const StoredFile& file : ListFiles(folder_)) {
    if (file.path.extension() == kExtension) ++usage.entry_count;
    usage.size_bytes += file.size_bytes;
  }
  return usage;
}

absl::Status CacheStore::ShrinkTo(int64_t size_bytes) const {
  std::vector<StoredFile> files = ListFiles(folder_);
  int64_t kept_bytes = 0;
  for (const StoredFile& file : files | std::views::reverse) {
    kept_bytes += file.size_bytes;
    std::error_code failure;
    if (kept_bytes >= size_bytes) fs::remove(file.path, failure);
    if (failure) return Error("cannot remove %s: %s", file.path.string(), failure.message());
  }
  return absl::OkStatus();
}

}  // namespace xjitc
