#include "codegen/artifact/make_artifact.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "codegen/artifact/description.h"
#include "codegen/artifact/header.h"
#include "codegen/artifact/manifest.h"
#include "llvm/Support/xxhash.h"

namespace xjitc {
namespace {

constexpr int64_t kDataAlignment = 64;
// Code reaches its constants by 32-bit offsets, and so does the rest of the caller's program.
constexpr int64_t kMaxDataBytes = int64_t{1900} << 20;

// The entries, and the versions of each for different CPUs, share the constants that they have in
// common. Gives the bytes added.
int64_t AppendModules(const CompiledProgram& program, size_t index, ObjectBuilder& object) {
  absl::flat_hash_map<absl::string_view, ObjectBuilder::Address> stored;
  int64_t data_bytes = 0;
  for (const CompiledEntry& entry : program.entries) {
    if (index >= entry.plan.modules.size()) continue;
    for (const CompiledVersion& version : entry.versions) {
      const CompiledModule& module = version.modules[index];
      for (const std::string& unit : module.unit_objects)
        object.AppendObject(std::as_bytes(std::span(unit)));
      for (const DataSymbol& data : module.emitted.data) {
        std::span<const std::byte> bytes = data.value.bytes();
        auto [place, is_new] =
            stored.try_emplace({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
        if (is_new) {
          place->second = object.Append(ObjectBuilder::kReadOnly, bytes, kDataAlignment);
          data_bytes += std::ssize(bytes);
        }
        object.Define(data.name, place->second, std::ssize(bytes),
                      ObjectBuilder::Visibility::kLocal);
      }
    }
  }
  return data_bytes;
}

ExternalSymbols ExternalSymbolsOf(const CompiledEntry& entry) {
  ObjectBuilder code(entry.versions.front().cpu.architecture);
  for (const CompiledVersion& version : entry.versions) {
    for (const CompiledModule& module : version.modules) {
      for (const std::string& unit : module.unit_objects)
        code.AppendObject(std::as_bytes(std::span(unit)));
    }
  }
  std::vector<std::string> names = code.UndefinedSymbols();
  return {{names.begin(), names.end()}};
}

std::string Digest(const std::string& object) {
  return absl::StrCat(absl::Hex(llvm::xxh3_64bits(object), absl::kZeroPad16));
}

// The first object refers to each of the others by a digest of its bytes, so that it links with no
// object of another build. Its own bytes therefore stand for all.
void TieObjects(const std::string& name, std::deque<ObjectBuilder>& objects) {
  ObjectBuilder& first = objects.front();
  for (size_t i = 1; i < objects.size(); ++i) {
    ObjectBuilder& other = objects[i];
    std::string symbol = absl::StrCat(name, ".", i, ".", Digest(other.Finish()));
    other.Define(symbol, other.Append(ObjectBuilder::kReadOnly, other.Allocate(1), 1), 1,
                 ObjectBuilder::Visibility::kHidden);
    first.StorePointer(first.Append(ObjectBuilder::kReadOnlyOnceRelocated,
                                    first.Allocate(sizeof(uint64_t)), alignof(uint64_t)),
                       first.Find(symbol));
  }
}

}  // namespace

absl::StatusOr<Artifact> MakeArtifact(CompiledProgram program) {
  const CpuTarget& cpu = program.entries.front().versions.front().cpu;
  std::deque<ObjectBuilder> objects;
  int64_t data_bytes = 0;
  for (size_t i = 0; i < program.object_count(); ++i) {
    data_bytes += AppendModules(program, i, objects.emplace_back(cpu.architecture));
  }
  if (data_bytes > kMaxDataBytes) {
    return Error("the constants take %d MiB, and a program can link only %d", data_bytes >> 20,
                 kMaxDataBytes >> 20)
        .Hint("--weights keeps them in a file of their own, which has no limit");
  }
  for (CompiledEntry& entry : program.entries) {
    entry.external = ExternalSymbolsOf(entry);
    DescribeEntry(program, entry, objects);
  }
  TieObjects(program.name, objects);

  Artifact artifact{.name = program.name, .triple = cpu.triple, .header = MakeHeader(program)};
  for (const ObjectBuilder& object : objects) artifact.objects.push_back(object.Finish());
  artifact.manifest = MakeManifest(program, Digest(artifact.objects.front()));
  return artifact;
}

}  // namespace xjitc
