// The C API as a CUDA program uses it: with its own device memory and streams. The stand-in driver
// runs work as late as it may, so a missing wait shows as a wrong value.

#include <cuda.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "compiler/compile.h"
#include "compiler/loaded_artifact.h"
#include "frontend/read_group.h"
#include "runtime_stub/dispatch.h"
#include "tests/fake_cuda/machine.h"

namespace xjitc {
namespace {

using fake_cuda::Machine;
using testing::Each;
using testing::HasSubstr;

#define OK(call) EXPECT_EQ(call, CUDA_SUCCESS)

constexpr int kStateSize = 300000;
constexpr uint8_t kBoth[] = {1, 1};

std::shared_ptr<const xjitc_program> Load(const std::string& name) {
  Source source = ReadSource(XJITC_SOURCE_DIR "/tests/gpu/" + name).value();
  return LoadArtifact(
             Compile({source}, {.config = {.device_kind = DeviceKind::kGpu}}).value().artifact)
      .value();
}

const xjitc_program& Program() {
  static const std::shared_ptr<const xjitc_program> program = Load("accumulate.hlo");
  return *program;
}

int64_t Calls(const char* function) { return Machine::Get().counts[function]; }

class Caller : public testing::Test {
 protected:
  void SetUp() override {
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context_, 2));
    OK(cuCtxPushCurrent(context_));
    OK(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING));
    ASSERT_EQ(Create(" 2, 2,6"), XJITC_OK) << error_.text;
  }
  void TearDown() override {
    Machine::Get().interruption = nullptr;
    Machine::Get().failing_call.clear();
    if (instance_) Program().functions->destroy(instance_);
    CUcontext current = nullptr;
    OK(cuCtxPopCurrent(&current));
    EXPECT_EQ(current, context_);
    OK(cuDevicePrimaryCtxRelease(2));
  }

  int Create(const char* visible_devices, const uint8_t* on_device = nullptr) {
    if (instance_) Program().functions->destroy(std::exchange(instance_, nullptr));
    xjitc_options options{.size = sizeof(options),
                          .visible_devices = visible_devices,
                          .arguments_on_device = on_device,
                          .results_on_device = on_device};
    return Program().functions->create(&Program(), &options, &instance_, &error_);
  }

  // Device memory that `stream` is yet to fill.
  static void* Fill(int count, int32_t value, CUstream stream, int misalignment = 0) {
    CUdeviceptr address = 0;
    OK(cuMemAlloc(&address, 4 * count + misalignment));
    OK(cuMemcpyHtoDAsync(address + misalignment, std::vector(count, value).data(), 4 * count,
                         stream));
    return reinterpret_cast<void*>(address + misalignment);
  }
  std::vector<int32_t> Read(const void* address, int count) const {
    std::vector<int32_t> values(count);
    OK(cuMemcpyDtoHAsync(values.data(), reinterpret_cast<CUdeviceptr>(address), 4 * count,
                         stream_));
    OK(cuStreamSynchronize(stream_));
    return values;
  }

  int Run(const void* state, const void* x, void* next, void* total, const uint8_t* on_device,
          CUstream stream) {
    const void* arguments[] = {state, x};
    void* results[] = {next, total};
    xjitc_run_options options{sizeof(options), on_device, on_device, stream};
    return Program().functions->run(instance_, arguments, results, &options, &error_);
  }
  // With a state of zeros, and host buffers.
  int32_t TotalFor(const std::vector<int32_t>& x) {
    std::vector<int32_t> state(kStateSize);
    int32_t total = 0;
    EXPECT_EQ(Run(state.data(), x.data(), state.data(), &total, nullptr, nullptr), XJITC_OK);
    EXPECT_THAT(state, Each(total / kStateSize));
    return total;
  }

  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  xjitc_instance* instance_ = nullptr;
  xjitc_message error_{};
};

TEST_F(Caller, RunsInOrderOnItsStreamWithoutWaiting) {
  void* state = Fill(kStateSize, 1, stream_);
  void* x = Fill(1000, 3, stream_);
  void* total = Fill(1, 0, stream_);
  int64_t waits = Calls("cuStreamSynchronize");
  int64_t copies = Calls("cuMemcpyDtoDAsync_v2");
  for (int i = 0; i < 3; ++i) ASSERT_EQ(Run(state, x, state, total, kBoth, stream_), XJITC_OK);
  EXPECT_EQ(Calls("cuStreamSynchronize"), waits);
  EXPECT_EQ(Calls("cuMemcpyDtoDAsync_v2"), copies);
  EXPECT_THAT(Read(state, kStateSize), Each(19));
  EXPECT_THAT(Read(total, 1), Each(19 * kStateSize));
}

TEST_F(Caller, WithoutAStreamFollowsTheDefaultOneAndWaits) {
  void* state = Fill(kStateSize, 1, nullptr);
  void* next = Fill(kStateSize, 0, nullptr);
  ASSERT_EQ(Run(state, Fill(1000, 3, nullptr), next, Fill(1, 0, nullptr), kBoth, nullptr),
            XJITC_OK);
  EXPECT_THAT(Read(next, kStateSize), Each(7));
  EXPECT_THAT(Read(state, kStateSize), Each(1));
}

// The program runs on GPUs 2 and 6, or on two others.
TEST_F(Caller, EveryGpuKeepsInOrderWithTheDefaultStreamOfABuffersGpu) {
  std::shared_ptr<const xjitc_program> program = Load("two_replicas.hlo");
  for (const char* visible_devices : {"2,6", "6,2", "4,5"}) {
    xjitc_instance* instance = nullptr;
    xjitc_options options{.size = sizeof(options), .visible_devices = visible_devices};
    ASSERT_EQ(program->functions->create(program.get(), &options, &instance, &error_), XJITC_OK);
    for (CUstream stream : {CUstream{}, CU_STREAM_LEGACY}) {
      for (bool is_pooled : {false, true}) {
        SCOPED_TRACE(testing::Message() << visible_devices << " " << stream << " " << is_pooled);
        CUdeviceptr x = 0;
        CUdeviceptr y = 0;
        for (CUdeviceptr* address : {&x, &y}) {
          OK(is_pooled ? cuMemAllocAsync(address, 8000, nullptr) : cuMemAlloc(address, 8000));
          OK(cuMemcpyHtoDAsync(*address, std::vector(2000, 21).data(), 8000, nullptr));
        }
        const void* arguments[] = {reinterpret_cast<void*>(x)};
        void* results[] = {reinterpret_cast<void*>(y)};
        xjitc_run_options run_options{sizeof(run_options), kBoth, kBoth, stream};
        EXPECT_EQ(program->functions->run(instance, arguments, results, &run_options, &error_),
                  XJITC_OK);
        OK(cuStreamSynchronize(nullptr));
        EXPECT_THAT(Read(results[0], 2000), Each(42));
      }
    }
    program->functions->destroy(instance);
  }
}

TEST_F(Caller, MayWaitForItsDeviceAtAnyMoment) {
  Machine::Get().interruption = [&] {
    OK(cuCtxPushCurrent(context_));
    OK(cuCtxSynchronize());
    OK(cuCtxPopCurrent(nullptr));
  };
  int64_t graphs = Calls("cuGraphLaunch");
  for (int i = 1; i <= 2; ++i) EXPECT_EQ(TotalFor(std::vector(1000, i)), 2 * i * kStateSize);
  EXPECT_EQ(Calls("cuGraphLaunch"), graphs + 1);
}

TEST_F(Caller, MayCaptureAnotherStreamMeanwhile) {
  OK(cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_GLOBAL));
  std::thread([&] {
    ASSERT_EQ(Create("2"), XJITC_OK) << error_.text;
    EXPECT_EQ(TotalFor(std::vector(1000, 1)), 2 * kStateSize);
    EXPECT_EQ(Machine::CaptureMode(), CU_STREAM_CAPTURE_MODE_GLOBAL);
  }).join();
  CUgraph graph = nullptr;
  OK(cuStreamEndCapture(stream_, &graph));
}

TEST_F(Caller, IsToldOfAStreamThatIsBeingCaptured) {
  void* state = Fill(kStateSize, 1, stream_);
  void* x = Fill(1000, 3, stream_);
  void* total = Fill(1, 0, stream_);
  OK(cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_EQ(Run(state, x, state, total, kBoth, stream_), XJITC_INVALID_ARGUMENT);
  EXPECT_THAT(error_.text, HasSubstr("graph capture"));
  CUgraph graph = nullptr;
  OK(cuStreamEndCapture(stream_, &graph));
}

TEST_F(Caller, GetsItsResultsWhereNoGraphCanBeMade) {
  for (const char* call : {"cuGraphAddKernelNode", "cuGraphInstantiateWithFlags"}) {
    ASSERT_EQ(Create("2"), XJITC_OK);
    Machine::Get().failing_call = call;
    int64_t attempts = Calls(call);
    for (int i = 1; i <= 2; ++i) EXPECT_EQ(TotalFor(std::vector(1000, i)), 2 * i * kStateSize);
    EXPECT_EQ(Calls(call), attempts + 1);
  }
}

TEST_F(Caller, NeedsOnlyTheElementsAlignment) {
  void* state = Fill(kStateSize, 1, stream_, 4);
  ASSERT_EQ(Run(state, Fill(1000, 3, stream_, 8), state, Fill(1, 0, stream_, 12), kBoth, stream_),
            XJITC_OK);
  EXPECT_THAT(Read(state, kStateSize), Each(7));
}

TEST_F(Caller, RepeatedRunsAreOneGraphLaunchEach) {
  TotalFor(std::vector(1000, 1));
  TotalFor(std::vector(1000, 1));
  int64_t kernels = Calls("cuLaunchKernel");
  int64_t graphs = Calls("cuGraphLaunch");
  EXPECT_EQ(TotalFor(std::vector(1000, 5)), 10 * kStateSize);
  EXPECT_EQ(Calls("cuLaunchKernel"), kernels);
  EXPECT_EQ(Calls("cuGraphLaunch"), graphs + 1);
}

TEST_F(Caller, OneGraphServesForAnyPointers) {
  void* x = Fill(1000, 3, stream_);
  void* total = Fill(1, 0, stream_);
  void* first = Fill(kStateSize, 0, stream_);
  void* second = Fill(kStateSize, 0, stream_);
  int64_t made = Calls("cuGraphInstantiateWithFlags");
  int64_t launched = Calls("cuGraphLaunch");
  for (void* state : {first, second, first, second, first}) {
    ASSERT_EQ(Run(state, x, state, total, kBoth, stream_), XJITC_OK);
  }
  EXPECT_THAT(Read(first, kStateSize), Each(18));
  EXPECT_THAT(Read(second, kStateSize), Each(12));
  EXPECT_EQ(Calls("cuGraphInstantiateWithFlags"), made + 1);
  EXPECT_EQ(Calls("cuGraphLaunch"), launched + 4);
}

TEST_F(Caller, GetsItsResultsWhereAGraphCannotBeChanged) {
  Machine::Get().failing_call = "cuGraphExecKernelNodeSetParams";
  void* x = Fill(1000, 3, stream_);
  void* total = Fill(1, 0, stream_);
  void* first = Fill(kStateSize, 0, stream_);
  void* second = Fill(kStateSize, 0, stream_);
  for (void* state : {first, first, second, second}) {
    ASSERT_EQ(Run(state, x, state, total, kBoth, stream_), XJITC_OK);
  }
  EXPECT_THAT(Read(first, kStateSize), Each(12));
  EXPECT_THAT(Read(second, kStateSize), Each(12));
}

TEST_F(Caller, GetsRoomForADeviceBufferOnlyOnceItIsNeeded) {
  ASSERT_EQ(Create("2", kBoth), XJITC_OK);
  void* state = Fill(kStateSize, 1, stream_);
  void* x = Fill(1000, 3, stream_);
  void* total = Fill(1, 0, stream_);
  int64_t allocations = Calls("cuMemAlloc_v2");
  ASSERT_EQ(Run(state, x, state, total, kBoth, stream_), XJITC_OK);
  EXPECT_THAT(Read(state, kStateSize), Each(7));
  EXPECT_EQ(Calls("cuMemAlloc_v2"), allocations);
  for (int i = 1; i <= 2; ++i) EXPECT_EQ(TotalFor(std::vector(1000, i)), 2 * i * kStateSize);
  EXPECT_EQ(Calls("cuMemAlloc_v2"), allocations + 4);
}

TEST_F(Caller, APromisedArgumentIsUploadedOncePerPromise) {
  auto promise = [&] { Program().functions->promise_unchanged(instance_, 1, 1, &error_); };
  promise();
  EXPECT_EQ(TotalFor(std::vector(1000, 1)), 2 * kStateSize);
  EXPECT_EQ(TotalFor(std::vector(1000, 4)), 2 * kStateSize);
  promise();
  EXPECT_EQ(TotalFor(std::vector(1000, 4)), 8 * kStateSize);
}

TEST_F(Caller, IsToldOfAHostPointerPassedAsADeviceOne) {
  std::vector<int32_t> state(kStateSize);
  std::vector<int32_t> x(1000);
  int32_t total = 0;
  EXPECT_EQ(Run(state.data(), x.data(), state.data(), &total, kBoth, stream_),
            XJITC_INVALID_ARGUMENT);
  EXPECT_THAT(error_.text, HasSubstr("is said to be in GPU memory, but is not"));
  EXPECT_EQ(TotalFor(std::vector(1000, 1)), 2 * kStateSize);
}

TEST_F(Caller, IsToldOfAStreamOnAnotherGpu) {
  ASSERT_EQ(Create("6"), XJITC_OK);
  void* state = Fill(kStateSize, 1, stream_);
  EXPECT_EQ(Run(state, Fill(1000, 3, stream_), state, Fill(1, 0, stream_), kBoth, stream_),
            XJITC_INVALID_ARGUMENT);
  EXPECT_THAT(error_.text, HasSubstr("the stream is not in the primary context"));
}

TEST_F(Caller, IsToldOfABadVisibleList) {
  EXPECT_EQ(Create("1, x "), XJITC_INVALID_ARGUMENT);
  EXPECT_THAT(error_.text, HasSubstr("\"x\" in the visible device list \"1, x \" is no number"));
  EXPECT_EQ(Create("1,"), XJITC_INVALID_ARGUMENT);
  EXPECT_EQ(Create("-1"), XJITC_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace xjitc
