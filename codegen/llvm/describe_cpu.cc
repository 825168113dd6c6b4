#include "codegen/llvm/describe_cpu.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/llvm/backends.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

namespace xjitc {
namespace {

std::unique_ptr<llvm::MCSubtargetInfo> Subtarget(const llvm::Triple& triple, const std::string& cpu,
                                                 const std::string& changes = "") {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      LlvmBackend(triple).createMCSubtargetInfo(triple, cpu, changes));
}

// A virtual machine may lack features that its CPU's name implies, or have more.
std::string HostFeatures() {
  std::vector<std::string> features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  }
  std::ranges::sort(features);
  return absl::StrJoin(features, ",");
}

const char* BaselineCpu(const llvm::Triple& triple) {
  return triple.isX86() ? "x86-64" : "generic";
}

// The features of `cpu`, less those that only tune the choice of instructions.
std::unique_ptr<llvm::MCSubtargetInfo> InstructionSet(const llvm::Triple& triple,
                                                      const std::string& cpu) {
  auto subtarget = Subtarget(triple, cpu);
  subtarget->setDefaultFeatures(cpu, /*TuneCPU=*/"", "");
  return subtarget;
}

// The part of `actual` that a CPU is sure to have once it has passed the check in `xjitc_create`.
std::unique_ptr<llvm::MCSubtargetInfo> CheckedPart(const llvm::MCSubtargetInfo& actual) {
  static constexpr std::pair<llvm::Triple::ArchType, const char*> kChecked[] = {
#define XJITC_X86_FEATURE(name, ...) {llvm::Triple::x86_64, "+" name},
#define XJITC_AARCH64_FEATURE(name, ...) {llvm::Triple::aarch64, "+" name},
#include "runtime_stub/cpu_features.def"
  };
  const llvm::Triple& triple = actual.getTargetTriple();
  auto checked = InstructionSet(triple, BaselineCpu(triple));
  for (auto [architecture, feature] : kChecked) {
    if (architecture == triple.getArch() && actual.checkFeatures(feature)) {
      checked->ApplyFeatureFlag(feature);
    }
  }
  return checked;
}

// What code may use of all that `cpu` has after `changes`, and what it must do without.
std::string ListFeatures(const llvm::Triple& triple, const std::string& cpu,
                         const std::string& changes) {
  auto named = InstructionSet(triple, cpu);
  auto usable = CheckedPart(*Subtarget(triple, cpu, changes));
  std::vector<std::string> features;
  for (const llvm::SubtargetFeatureKV& feature : usable->getAllProcessorFeatures()) {
    if (usable->hasFeature(feature.Value)) {
      features.push_back(absl::StrCat("+", feature.Key));
    } else if (named->hasFeature(feature.Value)) {
      features.push_back(absl::StrCat("-", feature.Key));
    }
  }
  return absl::StrJoin(features, ",");
}

void MeasureHost(CpuTarget& target) {
  target.likely_threads = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  if (int64_t bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) target.l1_bytes = bytes;
  if (int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) target.l2_bytes = bytes;
}

absl::StatusOr<llvm::Triple> ParseTriple(absl::string_view text) {
  llvm::Triple triple(llvm::Triple::normalize(std::string(text)));
  bool is_known =
      triple.getArch() == llvm::Triple::x86_64 || triple.getArch() == llvm::Triple::aarch64;
  if (!is_known || !triple.isOSBinFormatELF() || triple.isX32() ||
      triple.getEnvironment() == llvm::Triple::GNUILP32) {
    return Error("cannot generate code for the target `%s`", text)
        .Hint("xjitc writes 64-bit ELF objects, for `x86_64-linux-gnu` or `aarch64-linux-gnu`");
  }
  return triple;
}

absl::Status CheckCpuName(const llvm::Triple& triple, const std::string& cpu) {
  if (Subtarget(triple, "")->isCPUStringValid(cpu) &&
      (!triple.isX86() || Subtarget(triple, cpu)->checkFeatures("+64bit"))) {
    return absl::OkStatus();
  }
  return Error("`%s` is not the name of an %s CPU", cpu, triple.getArchName().str())
      .Hint("use one of LLVM's names, such as %s",
            triple.isX86() ? "x86-64, x86-64-v3, x86-64-v4, znver4 or sapphirerapids"
                           : "generic, cortex-a76, neoverse-n1 or neoverse-v2");
}

}  // namespace

absl::StatusOr<CpuTarget> DescribeCpu(absl::string_view triple_name, absl::string_view cpu) {
  llvm::Triple host(llvm::sys::getProcessTriple());
  ASSIGN_OR_RETURN(llvm::Triple triple,
                   ParseTriple(triple_name.empty() ? host.str() : triple_name));
  bool is_host = (cpu.empty() || cpu == "native") && triple.getArch() == host.getArch();
  std::string name = is_host ? llvm::sys::getHostCPUName().str()
                             : std::string(!cpu.empty() ? cpu : BaselineCpu(triple));
  RETURN_IF_ERROR(CheckCpuName(triple, name));
  CpuTarget target(triple.isX86() ? Architecture::kX86 : Architecture::kAArch64,
                   ListFeatures(triple, name, is_host ? HostFeatures() : ""));
  target.triple = triple.str();
  target.cpu = name;
  if (is_host) MeasureHost(target);
  return target;
}

}  // namespace xjitc
