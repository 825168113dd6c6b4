#include "compiler/cache_key.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/gpu/assembler.h"
#include "ir/hlo/printer.h"
#include "ir/program/plan_formats.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

namespace xjitc {
namespace {

std::string Digest(const Literal& literal) {
  std::string text = literal.shape().ToString();
  for (const Literal& element : literal.elements()) text += Digest(element);
  std::span<const std::byte> bytes = literal.bytes();
  return text + llvm::toHex(llvm::BLAKE3::hash(
                    {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}));
}

// As for ccache, a program's size and time stand for its build.
std::string BuildOf(const std::string& program) {
  llvm::sys::fs::file_status status;
  std::ignore = llvm::sys::fs::status(program, status);
  return absl::StrCat(status.getSize(), " ",
                      status.getLastModificationTime().time_since_epoch().count());
}

}  // namespace

CacheKeyBuilder::CacheKeyBuilder() {
  Add(XJITC_VERSION);
  Add(BuildOf(llvm::sys::fs::getMainExecutable("xjitc", nullptr)));
}

void CacheKeyBuilder::Add(const std::string& text) {
  hash_.update(absl::StrCat(text.size(), ":"));
  hash_.update(text);
}

// Constants are hashed as bytes, which is far quicker than printing them.
void CacheKeyBuilder::Add(const PlacedGroup& placed) {
  for (Module module : placed.group.modules) {
    for (Computation& computation : module.computations) {
      for (Instruction& instruction : computation.instructions) {
        Add(instruction.name);  // The printer may change it, but the header and manifest show it.
        if (instruction.opcode != kConstant) continue;
        auto& constant = instruction.as<ConstantAttrs>();
        Add(Digest(constant.literal));
        constant = {.elided = true};
      }
    }
    Add(ToText(module));
  }
  Add(PlanToJson(placed.plan));
  Add(placed.entry);
  for (const std::string& key : placed.plan.weight_keys) Add(key);
  Add(placed.plan.sizes);
  for (const auto* arrays : {&placed.plan.arguments, &placed.plan.supplied, &placed.plan.results}) {
    Add(absl::StrCat(arrays->size()));
    for (const PlannedArray& array : *arrays) {
      for (const std::string& text : {array.name, array.path, array.hlo_name}) Add(text);
    }
  }
}

void CacheKeyBuilder::Add(const RangedSizes& sizes) {
  for (const auto& [name, low, high] : sizes.ranges) Add(absl::StrCat(name, " ", low, " ", high));
  for (const auto& [op, a, b, c] : sizes.formulas) Add(absl::StrJoin(Dims{op, a, b, c}, " "));
  for (const auto& [formula, message] : sizes.conditions) Add(absl::StrCat(formula, " ", message));
  for (const auto& [name, formulas] : sizes.dims) Add(name + " " + absl::StrJoin(formulas, " "));
}

// The other fields of a target follow from these.
void CacheKeyBuilder::Add(const PassOptions& options) {
  const CpuTarget& cpu = options.target.cpu;
  Add(absl::StrFormat("%s %s %s %d %d %d %d %d %s", cpu.triple, cpu.cpu, cpu.features, cpu.l1_bytes,
                      cpu.l2_bytes, cpu.threads, cpu.likely_threads, cpu.fast_convolutions,
                      absl::StrJoin(options.target.gpu.architectures, ",")));
  for (const std::string& name : options.custom_calls) Add(name);
  for (const auto& [kernel, choices] : options.tuning) Add(kernel + choices.ToString());
  if (!options.target.is_gpu()) return;
  absl::StatusOr<gpu::Assembler> assembler = gpu::Assembler::Find();
  Add(assembler.ok() ? BuildOf(assembler->path()) : "");
}

std::string CacheKeyBuilder::Finish() { return llvm::toHex(hash_.final<20>(), /*LowerCase=*/true); }

}  // namespace xjitc
