#include "codegen/artifact/make_artifact.h"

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

// The versions of a module for different CPUs share the constants that they have in common.
// Gives the bytes added.
int64_t AppendModule(const CompiledEntry& program, size_t index, ObjectBuilder& object) {
  std::vector<std::pair<const Literal*, ObjectBuilder::Address>> stored;
  int64_t data_bytes = 0;
  for (const CompiledVersion& version : program.versions) {
    const CompiledModule& module = version.modules[index];
    for (const std::string& unit : module.unit_objects) {
      object.AppendObject(std::as_bytes(std::span(unit)));
    }
    size_t earlier_count = stored.size();
    for (const DataSymbol& data : module.emitted.data) {
      std::span<const std::byte> bytes = data.value.bytes();
      size_t i = 0;
      while (i < earlier_count && *stored[i].first != data.value) ++i;
      if (i == earlier_count) {
        i = stored.size();
        stored.emplace_back(&data.value,
                            object.Append(ObjectBuilder::kReadOnly, bytes, kDataAlignment));
        data_bytes += std::ssize(bytes);
      }
      object.Define(data.name, stored[i].second, std::ssize(bytes),
                    ObjectBuilder::Visibility::kLocal);
    }
  }
  return data_bytes;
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

absl::StatusOr<Artifact> MakeArtifact(const CompiledEntry& program) {
  const CpuTarget& cpu = program.versions.front().cpu;
  std::deque<ObjectBuilder> objects;
  ExternalSymbols external;
  int64_t data_bytes = 0;
  for (size_t i = 0; i < program.plan.modules.size(); ++i) {
    data_bytes += AppendModule(program, i, objects.emplace_back(cpu.architecture));
    for (std::string& name : objects.back().UndefinedSymbols()) {
      external.names.insert(std::move(name));
    }
  }
  if (data_bytes > kMaxDataBytes) {
    return Error("the constants take %d MiB, and a program can link only %d", data_bytes >> 20,
                 kMaxDataBytes >> 20)
        .Hint("pass the largest as arguments");
  }
  DescribeProgram(program, external, objects);
  TieObjects(program.name, objects);

  Artifact artifact{
      .name = program.name, .triple = cpu.triple, .header = MakeHeader(program, external)};
  for (const ObjectBuilder& object : objects) artifact.objects.push_back(object.Finish());
  artifact.manifest = MakeManifest(program, external, Digest(artifact.objects.front()));
  return artifact;
}

}  // namespace xjitc
