// Walks all of LLVM's CPUs: whatever instructions it may pick for one, `xjitc_create` checks for.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "codegen/llvm/backends.h"
#include "codegen/llvm/describe_cpu.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Triple.h"

namespace xjitc {
namespace {

using Names = std::set<std::string>;
using testing::IsSupersetOf;

struct Architecture {
  std::unique_ptr<llvm::MCSubtargetInfo> Subtarget(const std::string& cpu,
                                                   const std::string& changes = "") const {
    llvm::Triple parsed(triple);
    return std::unique_ptr<llvm::MCSubtargetInfo>(
        LlvmBackend(parsed).createMCSubtargetInfo(parsed, cpu, changes));
  }

  std::string triple;
  std::string baseline;
  Names checked;
  Names extensions;  // As LLVM's front ends know them, apart from the back end's tables.
};

Architecture X86() {
  return {"x86_64-linux-gnu",
          "x86-64",
          {
#define XJITC_X86_FEATURE(name, ...) name,
#define XJITC_AARCH64_FEATURE(...)
#include "runtime_stub/cpu_features.def"
          },
          {
#define X86_FEATURE(id, name) name,
#include "llvm/TargetParser/X86TargetParser.def"
          }};
}

Architecture AArch64() {
  Names extensions;
  for (const llvm::AArch64::ExtensionInfo& extension : llvm::AArch64::Extensions) {
    extensions.insert(extension.PosTargetFeature.substr(1).str());
  }
  return {"aarch64-linux-gnu",
          "generic",
          {
#define XJITC_X86_FEATURE(...)
#define XJITC_AARCH64_FEATURE(name, ...) name,
#include "runtime_stub/cpu_features.def"
          },
          extensions};
}

Names FeaturesOf(const llvm::MCSubtargetInfo& subtarget) {
  Names names;
  for (const auto& feature : subtarget.getEnabledProcessorFeatures()) names.insert(feature.Key);
  return names;
}

void ExpectOnlyCheckedFeatures(const Architecture& architecture) {
  auto baseline = architecture.Subtarget(architecture.baseline);
  std::vector<std::string> cpus = {""};
  for (const auto& cpu : baseline->getAllProcessorDescriptions()) cpus.emplace_back(cpu.Key);
  Names ever_used;
  for (const std::string& cpu : cpus) {
    absl::StatusOr<CpuTarget> target = DescribeCpu(architecture.triple, cpu);
    if (!target.ok()) continue;  // It has 32 bits.
    auto subtarget = architecture.Subtarget(target->cpu);
    Names offered = FeaturesOf(*subtarget);
    subtarget->setDefaultFeatures("", /*TuneCPU=*/target->cpu, "");
    Names tuning = FeaturesOf(*subtarget);
    Names used = FeaturesOf(*architecture.Subtarget(target->cpu, target->features));
    auto passes_check = architecture.Subtarget(architecture.baseline);
    for (const std::string& name : architecture.checked) {
      if (target->Has(name)) passes_check->ApplyFeatureFlag("+" + name);
    }
    Names certain = FeaturesOf(*passes_check);
    for (const std::string& name : used) {
      bool only_tunes = tuning.contains(name) && !architecture.extensions.contains(name);
      EXPECT_TRUE(certain.contains(name) || only_tunes) << cpu << " uses " << name;
    }
    // Switching a feature off also takes those that imply it.
    for (const std::string& name : architecture.checked) {
      if (cpu.empty()) break;
      EXPECT_EQ(used.contains(name), offered.contains(name)) << cpu << " loses " << name;
    }
    ever_used.merge(used);
  }
  EXPECT_THAT(ever_used, IsSupersetOf(architecture.checked));
}

TEST(CpuFeatures, OfX86AreCheckedOrOff) { ExpectOnlyCheckedFeatures(X86()); }
TEST(CpuFeatures, OfAArch64AreCheckedOrOff) { ExpectOnlyCheckedFeatures(AArch64()); }

}  // namespace
}  // namespace xjitc
