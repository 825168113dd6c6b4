// Runs each file in cases/ on the stand-in driver, against the interpreter. A case's second line
// names kinds of kernel that must run, so that it keeps testing what it was written for.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tests/gpu/command.h"

namespace xjitc {
namespace {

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

TEST(Products, FallBackToGeneratedKernels) {
  Outcome outcome = Check("library_products", "FAKE_CUDA_NO_BLAS=1");
  EXPECT_EQ(outcome.counts["cublasLtMatmul"], 0);
  EXPECT_EQ(outcome.Count("_matmul_"), 1);
  EXPECT_EQ(outcome.Count("_mma_"), 1);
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

TEST(Products, UseOnlyTheTensorCoresThatTuringHas) {
  EXPECT_GT(Check("products_f16", "FAKE_CUDA_ARCH=75", "--gpu-arch sm_75").Count("_mma_"), 0);
  EXPECT_EQ(Check("products_bf16", "FAKE_CUDA_ARCH=75", "--gpu-arch sm_75").Count("_mma_"), 0);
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
      "xjitc ir cases/large_tiles.hlo --device gpu --stage ptx >$SCRATCH/tiles.ptx && "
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
