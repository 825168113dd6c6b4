#include "codegen/artifact/artifact.h"

#include <nlohmann/json.hpp>

#include "codegen/artifact/description.h"
#include "codegen/artifact/header.h"
#include "codegen/artifact/manifest.h"

namespace xjitc {
namespace {

constexpr int64_t kDataAlignment = 64;
// Code reaches its constants by 32-bit offsets, and so does the rest of the caller's program.
constexpr int64_t kMaxDataBytes = int64_t{1900} << 20;

// The versions of a module for different CPUs share the constants that they have in common.
// Gives the bytes added.
int64_t AppendModule(const CompiledProgram& program, size_t index, ObjectBuilder& object) {
  std::vector<std::pair<const Literal*, ObjectBuilder::Address>> stored;
  int64_t data_bytes = 0;
  for (const ProgramVersion& version : program.versions) {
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

}  // namespace

int64_t Artifact::InstanceCount() const {
  return nlohmann::json::parse(manifest)["placement"]["instance_count"];
}

bool Artifact::NeedsLapack() const {
  nlohmann::json flags = nlohmann::json::parse(manifest)["link_flags"];
  return std::find(flags.begin(), flags.end(), "-llapack") != flags.end();
}

absl::StatusOr<Artifact> MakeArtifact(const CompiledProgram& program) {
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

  Artifact artifact{.name = program.name,
                    .triple = cpu.triple,
                    .header = MakeHeader(program, external),
                    .manifest = MakeManifest(program, external)};
  for (const ObjectBuilder& object : objects) artifact.objects.push_back(object.Finish());
  return artifact;
}

}  // namespace xjitc
