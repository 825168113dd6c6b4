// Checks that the stand-in driver runs NVIDIA's PTX as the host runs the same C++, and that it
// catches the mistakes that it is there to catch.

#include <cuda.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <limits>
#include <numeric>
#include <random>
#include <sstream>
#include <vector>

#include "tests/fake_cuda/kernels.h"

namespace {

using testing::ElementsAre;

#define OK(call) EXPECT_EQ(call, CUDA_SUCCESS)

class Driver : public testing::Test {
 protected:
  void SetUp() override {
    std::stringstream ptx;
    ptx << std::ifstream(KERNELS_PTX).rdbuf();
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context_, 0));
    OK(cuCtxPushCurrent(context_));
    OK(cuModuleLoadData(&module_, ptx.str().c_str()));
    OK(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING));
  }
  void TearDown() override {
    OK(cuCtxPopCurrent(nullptr));
    OK(cuDevicePrimaryCtxRelease(0));
  }

  static CUdeviceptr Allocate(size_t size_bytes) {
    CUdeviceptr address = 0;
    OK(cuMemAlloc(&address, size_bytes));
    return address;
  }
  template <typename T>
  CUdeviceptr Upload(const std::vector<T>& values) {
    CUdeviceptr address = Allocate(values.size() * sizeof(T));
    OK(cuMemcpyHtoDAsync(address, values.data(), values.size() * sizeof(T), stream_));
    return address;
  }
  template <typename T>
  static std::vector<T> Download(CUdeviceptr address, size_t count, CUstream stream) {
    std::vector<T> values(count);
    OK(cuMemcpyDtoHAsync(values.data(), address, count * sizeof(T), stream));
    OK(cuStreamSynchronize(stream));
    return values;
  }
  CUresult Launch(const char* name, int blocks, int threads, CUdeviceptr in, CUdeviceptr out) {
    CUfunction function = nullptr;
    OK(cuModuleGetFunction(&function, module_, name));
    void* parameters[] = {&in, &out};
    return cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 128, stream_, parameters, nullptr);
  }
  template <typename Out, typename In>
  std::vector<Out> Run(const char* name, int blocks, int threads, const std::vector<In>& in,
                       size_t count) {
    CUdeviceptr out = Upload(std::vector<Out>(count));
    OK(Launch(name, blocks, threads, Upload(in), out));
    return Download<Out>(out, count, stream_);
  }
  CUresult Outcome(const char* name, int threads, int blocks = 1) {
    OK(Launch(name, blocks, threads, Allocate(256), Allocate(256)));
    return cuStreamSynchronize(stream_);
  }

  template <typename T>
  void CheckMath(const char* name) {
    std::vector<T> in;
    for (int i = 0; i < 96; ++i) in.push_back(static_cast<T>((i - 40) * (i > 80 ? 0.9 : 0.173)));
    in[0] = 12345.678;
    std::vector<T> got = Run<T>(name, 2, 48, in, in.size() * kMathResults);
    std::vector<T> want(got.size());
    for (size_t i = 0; i < in.size(); ++i) Math(in[i], &want[i * kMathResults]);
    for (size_t i = 0; i < got.size(); ++i) {
      if (got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i]))) continue;
      EXPECT_NEAR(got[i], want[i], 4 * std::numeric_limits<T>::epsilon() * std::fabs(want[i]))
          << "function " << i % kMathResults << " of " << in[i / kMathResults];
    }
  }

  CUcontext context_ = nullptr;
  CUmodule module_ = nullptr;
  CUstream stream_ = nullptr;
};

TEST_F(Driver, IntegersMatchTheHost) {
  std::mt19937_64 random(1);
  std::vector<int64_t> in(301);
  for (int64_t& value : in) value = static_cast<int64_t>(random()) >> random() % 60;
  std::vector<int64_t> want(300 * kIntegerResults);
  for (int i = 0; i < 300; ++i) Integers(in[i], in[i + 1], &want[i * kIntegerResults]);
  EXPECT_EQ(Run<int64_t>("integers", 3, 100, in, want.size()), want);
}

TEST_F(Driver, LibdeviceMatchesTheHostInF32) { CheckMath<float>("math_f32"); }

TEST_F(Driver, LibdeviceMatchesTheHostInF64) { CheckMath<double>("math_f64"); }

TEST_F(Driver, RoundsToSixteenBits) {
  std::vector<float> in = {1.0F + 0x3p-11F, -65520.0F, 0x1.8p-24F};
  EXPECT_THAT(Run<uint16_t>("halves", 1, 3, in, 9),
              ElementsAre(0x3C02, 0x3C01, 0x3F80, 0xFC00, 0xFBFF, 0xC780, 0x0002, 0x0001, 0x33C0));
}

TEST_F(Driver, SumsThroughShufflesSharedMemoryAndAtomics) {
  std::vector<int> in(5 * 256);
  std::iota(in.begin(), in.end(), 1);
  EXPECT_THAT(Run<int>("block_sum", 5, 256, in, 1), ElementsAre(1280 * 1281 / 2));
}

TEST_F(Driver, ShufflesWithinSegments) {
  std::vector<int> got = Run<int>("shuffles", 1, 32, std::vector{0}, 128);
  for (int lane = 0; lane < 32; ++lane) {
    EXPECT_EQ(got[lane], lane % 8 < 3 ? lane : lane - 3);
    EXPECT_EQ(got[32 + lane], lane ^ 5);
    EXPECT_EQ(got[64 + lane], lane / 16 * 16 + 2);
    EXPECT_EQ(got[96 + lane], 0x49249249);
  }
}

TEST_F(Driver, MultipliesOnTensorCores) {
  std::vector<float> in(16 * 24);
  for (size_t i = 0; i < in.size(); ++i) in[i] = static_cast<float>(i * i % 23) - 11;
  std::vector<float> want(16 * 8);
  for (int i = 0; i < 16 * 8; ++i) {
    for (int k = 0; k < 16; ++k) want[i] += in[i / 8 * 16 + k] * in[256 + k * 8 + i % 8];
  }
  EXPECT_EQ(Run<float>("matrix_product", 1, 32, in, want.size()), want);
}

TEST_F(Driver, MultipliesBytesOnTensorCores) {
  std::vector<int8_t> in(24 * 32);
  for (size_t i = 0; i < in.size(); ++i) in[i] = static_cast<int8_t>(i * i);
  std::vector<int> want(16 * 8);
  for (int i = 0; i < 16 * 8; ++i) {
    for (int k = 0; k < 32; ++k) want[i] += in[i / 8 * 32 + k] * in[(16 + i % 8) * 32 + k];
  }
  EXPECT_EQ(Run<int>("multiply_bytes", 1, 32, in, want.size()), want);
}

TEST_F(Driver, CatchesBlocksThatRace) {
  EXPECT_EQ(Outcome("racing_blocks", 32), CUDA_SUCCESS);
  EXPECT_EQ(Outcome("racing_blocks", 32, 2), CUDA_ERROR_LAUNCH_FAILED);
}

TEST_F(Driver, CatchesAnAccessOutOfBounds) {
  EXPECT_EQ(Outcome("increment", 65), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Driver, CatchesAMisalignedAccess) {
  EXPECT_EQ(Outcome("misaligned", 1), CUDA_ERROR_MISALIGNED_ADDRESS);
}

TEST_F(Driver, CatchesAMissingBarrier) {
  EXPECT_EQ(Outcome("missing_barrier", 64), CUDA_ERROR_LAUNCH_FAILED);
}

TEST_F(Driver, CatchesAShuffleThatSomeThreadsSkip) {
  EXPECT_EQ(Outcome("partial_shuffle", 32), CUDA_ERROR_LAUNCH_FAILED);
}

TEST_F(Driver, RefusesALaunchOverTheLimits) {
  EXPECT_EQ(Launch("increment", 1, 1025, 0, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Launch("increment", 0, 32, 0, 0), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Driver, AnotherStreamSeesPoisonUntilItWaits) {
  CUdeviceptr out = Allocate(4);
  OK(Launch("increment", 1, 1, Upload(std::vector{41}), out));
  CUstream other = nullptr;
  CUevent done = nullptr;
  OK(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
  OK(cuEventCreate(&done, CU_EVENT_DISABLE_TIMING));
  OK(cuEventRecord(done, stream_));
  EXPECT_THAT(Download<int>(out, 1, other), ElementsAre(-1));
  OK(cuStreamWaitEvent(other, done, 0));
  EXPECT_THAT(Download<int>(out, 1, other), ElementsAre(42));
}

TEST_F(Driver, WaitingForTheContextSpoilsEvenARelaxedCapture) {
  CUgraph graph = nullptr;
  OK(cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_RELAXED));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  EXPECT_EQ(cuStreamEndCapture(stream_, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

TEST_F(Driver, AGraphRunsOnlyWhenLaunched) {
  CUdeviceptr counter = Upload(std::vector{0});
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  OK(cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  OK(Launch("increment", 1, 1, counter, counter));
  OK(cuStreamEndCapture(stream_, &graph));
  OK(cuGraphInstantiate(&executable, graph, 0));
  for (int i = 0; i < 3; ++i) OK(cuGraphLaunch(executable, stream_));
  EXPECT_THAT(Download<int>(counter, 1, stream_), ElementsAre(3));
}

}  // namespace
