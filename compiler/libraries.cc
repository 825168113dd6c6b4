#include "compiler/libraries.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "codegen/artifact/names.h"
#include "compiler/runtime_files.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

namespace xjitc {
namespace {

// Where systems keep the C library of a target, be it their own or another.
std::vector<std::string> LibraryFolders(const std::string& triple) {
  std::string multiarch = Multiarch(triple);
  return {"/usr/lib/" + multiarch, "/lib/" + multiarch, "/usr/" + multiarch + "/lib", "/usr/lib64",
          "/usr/lib"};
}

// The one that `XJITC_LINKER` names, or else lld, or else the system's own.
absl::Status RunLinker(std::vector<std::string> arguments) {
  bool has_lld =
      llvm::sys::fs::can_execute(XJITC_DEFAULT_LINKER) || !llvm::sys::findProgramByName("ld");
  std::string name =
      llvm::sys::Process::GetEnv("XJITC_LINKER").value_or(has_lld ? XJITC_DEFAULT_LINKER : "ld");
  if (absl::StrContains(name, "lld")) arguments.emplace_back("--threads=1");
  arguments.insert(arguments.begin(), name);
  llvm::ErrorOr<std::string> linker = llvm::sys::findProgramByName(name);
  std::string problem;
  bool did_not_start = !linker;
  int status = did_not_start ? -1
                             : llvm::sys::ExecuteAndWait(
                                   *linker, llvm::to_vector_of<llvm::StringRef>(arguments),
                                   std::nullopt, {}, 0, 0, &problem, &did_not_start);
  if (did_not_start) {
    return Error("--emit shared needs the linker `%s`, which cannot be started", name)
        .Hint("install lld-22, or set XJITC_LINKER to an ld.lld; --emit static needs no linker");
  }
  if (status == 0) return absl::OkStatus();
  return Error("the linker `%s` failed: %s", name,
               problem.empty() ? absl::StrCat("exit status ", status) : problem);
}

}  // namespace

absl::Status AddStaticLibrary(const Artifact& artifact, const std::string& path,
                              OutputFiles& files) {
  ASSIGN_OR_RETURN(std::string_view runtime, RuntimeArchive(artifact.triple));
  std::deque<std::string> names;  // Members only refer to theirs.
  std::vector<llvm::NewArchiveMember> members;
  for (const std::string& object : artifact.objects) {
    names.push_back(ObjectFileName(artifact.name, names.size()));
    members.emplace_back(llvm::MemoryBufferRef(object, names.back()));
  }
  auto archive = llvm::cantFail(llvm::object::Archive::create({runtime, "runtime"}));
  llvm::Error error = llvm::Error::success();
  for (const llvm::object::Archive::Child& child : archive->children(error)) {
    members.emplace_back(llvm::cantFail(child.getMemoryBufferRef()));
  }
  llvm::cantFail(std::move(error));
  return files.Add(path, [&](llvm::raw_ostream& out) {
    llvm::cantFail(llvm::writeArchiveToStream(out, members, llvm::SymtabWritingMode::NormalSymtab,
                                              llvm::object::Archive::K_GNU, /*Deterministic=*/true,
                                              /*Thin=*/false));
  });
}

absl::Status AddSharedLibrary(const Artifact& artifact, const std::string& path,
                              OutputFiles& files) {
  OutputFiles scratch;  // Never committed.
  RETURN_IF_ERROR(AddStaticLibrary(artifact, path + ".members", scratch));
  ASSIGN_OR_RETURN(std::string output, files.Reserve(path));
  std::vector<std::string> arguments = {"-shared",
                                        "--output=" + output,
                                        "--soname=" + llvm::sys::path::filename(path).str(),
                                        "--gc-sections",
                                        "--eh-frame-hdr",
                                        "-znow",
                                        "--undefined=xjitc_create",
                                        scratch.last_temporary(),
                                        "--as-needed",
                                        "-l:libm.so.6",
                                        "-l:libc.so.6",
                                        "-l:libpthread.so.0",
                                        "-l:libdl.so.2"};
  for (const std::string& name : artifact.ProgramNames())
    arguments.insert(arguments.begin(), "--undefined=" + ProgramSymbol(name));
  if (artifact.NeedsLapack()) arguments.emplace_back("-l:liblapack.so.3");
  for (const std::string& folder : LibraryFolders(artifact.triple)) {
    arguments.push_back("-L" + folder);
  }
  return RunLinker(std::move(arguments));
}

}  // namespace xjitc
