// Runs each file in cases/ on the stand-in driver, against the interpreter. A case's second line
// names kinds of kernel that must run, so that it keeps testing what it was written for.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/strings/substitute.h"
#include "tests/gpu/command.h"

namespace xjitc {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::filesystem::path kCases = XJITC_SOURCE_DIR "/tests/gpu/cases";

std::vector<std::string> CaseNames() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(kCases)) {
    names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

Outcome Check(const std::string& name, const std::string& environment = "",
              const std::string& flags = "") {
  Outcome outcome = RunCommand(environment + " xjitc run cases/" + name +
                               ".hlo --device gpu --compare-interpreter " + flags);
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_EQ(outcome.counts["leaks"], 0);
  return outcome;
}

using Case = testing::TestWithParam<std::string>;

TEST_P(Case, MatchesTheInterpreter) {
  Outcome outcome = Check(GetParam());
  std::ifstream file(kCases / (GetParam() + ".hlo"));
  std::string line;
  while (std::getline(file, line) && !line.starts_with("// KERNELS: ")) continue;
  for (absl::string_view kind : absl::StrSplit(absl::StripPrefix(line, "// KERNELS: "), ' ')) {
    EXPECT_GT(outcome.Count(std::string(kind)), 0) << kind;
  }
}

INSTANTIATE_TEST_SUITE_P(Gpu, Case, testing::ValuesIn(CaseNames()),
                         [](const auto& info) { return info.param; });

using HopperCase = testing::TestWithParam<std::string>;

TEST_P(HopperCase, MatchesTheInterpreter) {
  EXPECT_GT(Check(GetParam(), "FAKE_CUDA_METER=1", "--gpu-arch sm_90").Count("tensor instructions"),
            0);
}

INSTANTIATE_TEST_SUITE_P(Gpu, HopperCase,
                         testing::Values("attention_causal", "attention_gradient",
                                         "attention_grouped", "attention_window", "products_bf16",
                                         "products_s8", "products_tf32", "warp_groups"),
                         [](const auto& info) { return info.param; });

TEST(Products, FallBackToGeneratedKernels) {
  Outcome outcome = Check("library_products", "FAKE_CUDA_NO_BLAS=1");
  EXPECT_EQ(outcome.counts["cublasLtMatmul"], 0);
  EXPECT_EQ(outcome.Count("_matmul_"), 1);
  EXPECT_EQ(outcome.Count("_mma_"), 3);
}

TEST(Products, UseTheNewestLibraryThatWorks) {
  auto expect_release = [](const std::string& release, const std::string& environment) {
    Outcome outcome = Check("library_products", environment);
    EXPECT_GT(outcome.counts["cublasLtMatmul"], 0) << environment;
    EXPECT_EQ(outcome.counts["cublasLtCreate " + release], 1) << environment;
  };
  expect_release("13", "FAKE_CUDA_VERSION=13000");
  expect_release("12", "FAKE_CUDA_VERSION=12040");
  // One that loads, but lacks the functions.
  expect_release("12",
                 "ln -s $LD_LIBRARY_PATH/libcuda.so.1 $SCRATCH/libcublasLt.so.13;"
                 "LD_LIBRARY_PATH=$SCRATCH:$LD_LIBRARY_PATH FAKE_CUDA_VERSION=13000");
}

TEST(Products, AreProfiledAsWhatComputedThem) {
  std::string command =
      " xjitc bench cases/library_epilogue.hlo --device gpu --profile --seconds 0";
  std::string counting = "FAKE_CUDA_ONLY_COUNT=1";
  EXPECT_THAT(RunCommand(counting + command).output, HasSubstr("cuBLASLt"));
  EXPECT_THAT(RunCommand(counting + " FAKE_CUDA_NO_BLAS=1" + command).output,
              AllOf(HasSubstr("contraction"), Not(HasSubstr("cuBLASLt"))));
}

TEST(Products, UseOnlyTheTensorCoresThatTuringHas) {
  EXPECT_GT(Check("products_f16", "FAKE_CUDA_ARCH=75", "--gpu-arch sm_75").Count("_mma_"), 0);
  EXPECT_EQ(Check("products_bf16", "FAKE_CUDA_ARCH=75", "--gpu-arch sm_75").Count("_mma_"), 0);
}

TEST(Products, KeepTheirTensorCoresWhenTuringIsListed) {
  for (const char* name : {"products_bf16", "products_s8", "products_tf32", "attention_causal"}) {
    auto count = [&](const std::string& architecture) {
      return Check(name, "FAKE_CUDA_METER=1 FAKE_CUDA_ARCH=" + architecture,
                   "--gpu-arch sm_75,sm_90")
          .Count("tensor instructions");
    };
    EXPECT_EQ(count("75"), 0) << name;
    EXPECT_GT(count("90"), 0) << name;
  }
}

TEST(Products, RoundToTf32OnlyWhenAsked) {
  auto count = [](const std::string& flags) {
    return Check("products_f32", "FAKE_CUDA_METER=1", flags).Count("tensor instructions");
  };
  EXPECT_EQ(count(""), 0);
  EXPECT_GT(count("--tf32"), 0);
}

TEST(Products, ReadWholeSectorsAndSpreadOverTheBanks) {
  for (const char* type : {"bf16", "f32", "s8", "f8e4m3fn"}) {
    for (const char* side : {"0", "1"}) {
      Outcome outcome = RunCommand(absl::Substitute(
          "echo 'ENTRY main { a = $0[256,256] parameter(0) b = $0[256,256] parameter(1) ROOT c = "
          "$2[256,256] dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={$1} }' | "
          "FAKE_CUDA_METER=1 xjitc run - --device gpu --tf32 --compare-interpreter",
          type, side, type[0] == 's' ? "s32" : "f32"));
      SCOPED_TRACE(absl::StrCat(type, " ", side, outcome.output));
      EXPECT_EQ(outcome.status, 0);
      EXPECT_GT(outcome.Count("tensor instructions"), 0);
      EXPECT_LE(outcome.Count("bank passes") * 10, outcome.Count("least passes") * 11);
      EXPECT_EQ(outcome.Count("sectors") * 32, outcome.Count("global bytes"));
      EXPECT_GE(outcome.Count("resident blocks"), 2);
    }
  }
}

TEST(Products, ReadPackedWeightsOnce) {
  // For each word: itself, its scale and eight terms of the row.
  constexpr int64_t kBytes = 512 * 256 * (4 + 2 + 8 * 2) + 512 * 4;
  EXPECT_EQ(Check("packed_weights", "FAKE_CUDA_METER=1").Count("global bytes"), kBytes);
}

TEST(Launches, AreOneForAllOfThese) {
  for (const char* name : {"attention_causal", "attention_grouped", "thread_loop", "riders"})
    EXPECT_EQ(Check(name).counts["kernels run"], 1) << name;
}

TEST(Launches, OverlapOnHopperAlone) {
  auto count = [](const std::string& environment) {
    return Check("large_loop", environment, "--gpu-arch sm_90").counts["early launches"];
  };
  EXPECT_GT(count("FAKE_CUDA_ARCH=90"), 0);
  EXPECT_EQ(count("FAKE_CUDA_ARCH=90 FAKE_CUDA_VERSION=12020"), 0);
  EXPECT_EQ(count("FAKE_CUDA_ARCH=100"), 0);
}

TEST(Attention, TakesOnePassUnlessAGradientFollows) {
  auto schedule = [](const std::string& name) {
    return RunCommand("xjitc ir cases/" + name + ".hlo --device gpu --stage kernels").output;
  };
  for (const char* name : {"attention_causal", "attention_grouped", "attention_window"})
    EXPECT_THAT(schedule(name), HasSubstr("one_pass")) << name;
  EXPECT_THAT(schedule("attention_gradient"),
              AllOf(HasSubstr("running_softmax"), Not(HasSubstr("one_pass"))));
}

TEST(Attention, KeepsNoScoresForItsGradient) {
  Outcome outcome = Check("attention_gradient");
  EXPECT_EQ(outcome.Count("_attention_"), 4);
  EXPECT_EQ(outcome.counts["kernels run"], 4);
}

TEST(Attention, HasRoomForTheGradientOfTheWidestHeads) {
  Outcome outcome = RunCommand(
      "sed 's/,32]/,128]/g' cases/attention_gradient.hlo | "
      "xjitc run - --device gpu --gpu-arch sm_90 --compare-interpreter");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_EQ(outcome.Count("_attention_"), 4);
}

TEST(Kernels, TakeMoreArraysThanALaunchCanPass) {
  Outcome outcome = RunCommand(R"sh(
      (echo 'ENTRY main {'
       for i in $(seq 0 519); do echo "p$i = s32[2] parameter($i)"; done
       echo "ROOT all = s32[1040] concatenate($(seq -s, -f p%g 0 519)), dimensions={0} }") |
      xjitc run - --device gpu --compare-interpreter)sh");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

TEST(Loops, ThatAreSmallTakeOneLaunch) { EXPECT_EQ(Check("small_loop").counts["kernels run"], 1); }

TEST(Loops, ThatAreLongTakeOneLaunchWhereNoWatchdogMinds) {
  Outcome outcome = Check("long_loops");
  EXPECT_EQ(outcome.counts["kernels run"], 1);
  EXPECT_EQ(outcome.counts["cuStreamSynchronize"], 3);
}

TEST(Loops, ThatAreLongPauseForAWatchdog) {
  EXPECT_GT(Check("long_loops", "FAKE_CUDA_WATCHDOG=10000").counts["kernels run"], 4);
}

// The program waits once when it is created, once for its results, and once when it is destroyed.
TEST(Loops, ThatAreCountedNeverWaitForTheHost) {
  EXPECT_EQ(Check("counted_loop").counts["cuStreamSynchronize"], 3);
}

TEST(Ptx, AssemblesWithoutSpillsAndAccessesSixteenBytes) {
  Outcome outcome = RunCommand(
      "xjitc ir cases/maps.hlo --device gpu --stage ptx | tee $SCRATCH/maps.ptx | grep 'v4\\.'; "
      "for hlo in cases/large_tiles cases/attention_causal cases/radix_sorts cases/thread_loop; do "
      "xjitc ir $hlo.hlo --device gpu --stage ptx >$SCRATCH/$(basename $hlo).ptx || exit; done; "
      "for file in $SCRATCH/*.ptx; do for chip in sm_80 sm_90; do " XJITC_PTXAS
      " --warn-on-spills --warn-on-local-memory-usage --gpu-name $chip $file -o $file.cubin || "
      "exit;"
      "done; done");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.output, Not(HasSubstr("warning")));
  EXPECT_THAT(outcome.output, HasSubstr("ld.global.v4."));
  EXPECT_THAT(outcome.output, HasSubstr("st.global.v4."));
}

TEST(LlvmIr, HasTheKernelsBesideTheHostCode) {
  Outcome outcome = RunCommand("xjitc ir cases/softmax.hlo --device gpu --stage llvm");
  EXPECT_THAT(outcome.output, HasSubstr("define ptx_kernel"));
  EXPECT_THAT(outcome.output, HasSubstr("cuda_launch"));
}

TEST(Artifacts, AreTheSameEveryTime) {
  Outcome outcome = RunCommand(
      "for out in a b; do xjitc compile cases/softmax.hlo --device gpu --gpu-arch sm_80,sm_90 "
      "--no-cache -o $SCRATCH/$out || exit; done; diff -r $SCRATCH/a $SCRATCH/b");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

}  // namespace
}  // namespace xjitc
