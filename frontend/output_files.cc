#include "frontend/output_files.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"

namespace xjitc {

namespace fs = llvm::sys::fs;

namespace {

// Such as /dev/null, which is written to and never replaced.
bool IsDeviceOrPipe(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path, ignored);
}

}  // namespace

OutputFiles::~OutputFiles() {
  for (const Pending& file : pending_) {
    std::ignore = fs::remove(file.temporary);
    llvm::sys::DontRemoveFileOnSignal(file.temporary);
  }
  for (const std::string& folder : new_folders_) std::ignore = fs::remove(folder);
}

absl::Status OutputFiles::MakeFolder(const std::string& path) {
  if (path.empty() || fs::is_directory(path)) return absl::OkStatus();
  RETURN_IF_ERROR(MakeFolder(llvm::sys::path::parent_path(path).str()));
  std::error_code failure = fs::create_directory(path, /*IgnoreExisting=*/false);
  if (!failure) new_folders_.insert(new_folders_.begin(), path);
  if (fs::is_directory(path)) return absl::OkStatus();
  return WriteError(path, fs::exists(path) ? "it is not a folder" : failure.message());
}

absl::StatusOr<std::string> OutputFiles::Reserve(const std::string& path) {
  if (fs::is_directory(path)) return WriteError(path, "it is a folder");
  if (IsDeviceOrPipe(path)) return path;
  llvm::SmallString<0> place;  // A link stays, and leads to the new file.
  if (fs::real_path(path, place)) place = path;
  llvm::SmallString<0> temporary = llvm::sys::path::parent_path(place);
  if (temporary.starts_with("-")) temporary = "./" + std::string(temporary);  // Not like a flag.
  llvm::sys::path::append(temporary,
                          absl::StrFormat(".xjitc-%d-%08x.tmp", llvm::sys::Process::getProcessId(),
                                          llvm::sys::Process::GetRandomNumber()));
  std::error_code failure;
  llvm::raw_fd_ostream created(temporary, failure, fs::CD_CreateNew);
  if (failure) return WriteError(path, failure.message());
  llvm::sys::RemoveFileOnSignal(temporary);
  pending_.push_back({std::string(temporary), path, std::string(place)});
  return pending_.back().temporary;
}

absl::Status OutputFiles::Add(const std::string& path,
                              absl::FunctionRef<void(llvm::raw_ostream&)> write) {
  ASSIGN_OR_RETURN(std::string temporary, Reserve(path));
  std::error_code failure;
  llvm::raw_fd_ostream stream(temporary, failure);
  if (!failure) {
    write(stream);
    stream.close();
    failure = stream.error();
    stream.clear_error();  // Otherwise the stream's destructor ends the process.
  }
  return failure ? WriteError(path, failure.message()) : absl::OkStatus();
}

absl::Status OutputFiles::Add(const std::string& path, absl::string_view content) {
  return Add(path, [&](llvm::raw_ostream& out) { out.write(content.data(), content.size()); });
}

std::vector<std::string> OutputFiles::Paths() const {
  std::vector<std::string> paths;
  for (const Pending& file : pending_) paths.push_back(file.path);
  for (const std::string& path : retired_) {
    if (std::ranges::count(paths, path) == 0) paths.push_back(path);
  }
  return paths;
}

absl::Status OutputFiles::Commit() {
  for (const std::string& path : retired_) {
    auto replaced = std::ranges::find(pending_, path, &Pending::path);
    if (std::error_code failure = fs::remove(replaced == pending_.end() ? path : replaced->place)) {
      return WriteError(path, failure.message());
    }
  }
  std::ranges::stable_partition(pending_, [&](const Pending& file) { return file.path != last_; });
  for (const Pending& file : pending_) {
    if (std::error_code failure = fs::rename(file.temporary, file.place)) {
      return WriteError(file.path, failure.message());
    }
  }
  new_folders_.clear();
  return absl::OkStatus();
}

absl::Status CheckOutputs(const std::vector<std::string>& outputs,
                          const std::vector<std::string>& inputs) {
  std::set<std::filesystem::path> places;
  for (const std::string& output : outputs) {
    if (output.empty() || IsDeviceOrPipe(output)) continue;
    for (const std::string& input : inputs) {
      if (!fs::equivalent(output, input == "-" ? "/dev/stdin" : input)) continue;
      return ErrorAt(WholeFile(output), "cannot write it: it is the input `%s`", input)
          .Hint("give the output another name or folder");
    }
    std::error_code failure;
    auto place =
        std::filesystem::weakly_canonical(std::filesystem::absolute(output, failure), failure);
    if (!failure && !places.insert(place).second) {
      return WriteError(output, "two outputs have this name");
    }
  }
  return absl::OkStatus();
}

absl::Status WriteFile(const std::string& path, absl::string_view content) {
  OutputFiles files;
  RETURN_IF_ERROR(files.Add(path, content));
  return files.Commit();
}

absl::Status WriteError(const std::string& path, const std::string& reason) {
  return ErrorAt(WholeFile(path), "cannot write it: %s", reason);
}

}  // namespace xjitc
