// Which GPUs a program touches, and what it says on a machine that cannot run it.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/gpu/command.h"

namespace xjitc {
namespace {

using testing::HasSubstr;

Outcome RunOn(const std::string& machine, const std::string& flags = "") {
  return RunCommand(machine + " xjitc run two_stages.hlo --device gpu --compare-interpreter " +
                    flags);
}

void ExpectRefusal(const Outcome& outcome, const std::string& message) {
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr(message));
  EXPECT_EQ(outcome.Count("leaks"), 0);
}

TEST(Machine, HasContextsOnVisibleDevicesOnly) {
  Outcome outcome = RunOn("", "--visible-devices 5,3");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_EQ(outcome.counts["context on device 5"], 1);
  EXPECT_EQ(outcome.counts["context on device 3"], 1);
  EXPECT_EQ(outcome.Count("context on device"), 2);
  EXPECT_GT(outcome.counts["cuMemcpyPeerAsync"], 0);
  EXPECT_EQ(outcome.counts["leaks"], 0);
}

TEST(Machine, NeedsNoPeerAccess) {
  Outcome outcome = RunOn("FAKE_CUDA_PEERS=0");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

TEST(Machine, IsOfferedTheCubinsThatItCanRun) {
  Outcome outcome = RunOn("FAKE_CUDA_ARCH=86", "--gpu-arch sm_75,sm_80,sm_89,sm_90");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_EQ(outcome.counts["cubin for sm_80"], 2);
  EXPECT_EQ(outcome.Count("cubin for"), 2);
}

TEST(Machine, OfAnUnknownKind) {
  ExpectRefusal(RunOn("", "--gpu-arch sm_70"), "cannot compile for `sm_70`");
}

TEST(Machine, MayBeNewerThanTheCubins) {
  Outcome outcome = RunOn("FAKE_CUDA_ARCH=120 FAKE_CUDA_VERSION=11040", "--gpu-arch sm_80,sm_90");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

TEST(Machine, WithADriverThatCannotBeLoaded) {
  ExpectRefusal(RunOn("touch $SCRATCH/libcuda.so.1; LD_LIBRARY_PATH=$SCRATCH"),
                "needs an NVIDIA GPU, and its driver cannot be loaded");
}

TEST(Machine, WithAnOldDriver) {
  ExpectRefusal(RunOn("FAKE_CUDA_VERSION=11020"), "11.4 or later, and this one is for CUDA 11.2");
}

TEST(Machine, WithoutAGpu) {
  ExpectRefusal(RunOn("FAKE_CUDA_DEVICES=0"), "no CUDA-capable device");
}

TEST(Machine, WithTooFewGpus) {
  ExpectRefusal(RunOn("FAKE_CUDA_DEVICES=1"), "needs 2 GPUs, but can see only 1");
}

TEST(Machine, WithoutAListedGpu) {
  ExpectRefusal(RunOn("FAKE_CUDA_DEVICES=4", "--visible-devices 5,3"),
                "\"5\" in the visible device list \"5,3\" is no device");
}

TEST(Machine, WithAnOldGpu) {
  ExpectRefusal(RunOn("FAKE_CUDA_ARCH=75"), "compiled for sm_80 and later, and GPU 0 is sm_75");
}

TEST(Machine, WithTooLittleMemory) {
  ExpectRefusal(RunOn("FAKE_CUDA_MEMORY=6000"), "GPU 0 is out of memory");
}

TEST(Machine, WithoutTheToolkit) {
  ExpectRefusal(RunOn("CUDA_HOME=$SCRATCH"), "needs the CUDA toolkit");
}

}  // namespace
}  // namespace xjitc
