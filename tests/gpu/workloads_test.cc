// What the benchmark's programs ask of the driver. The stand-in only counts, and runs no kernel.

#include <gtest/gtest.h>

#include "tests/gpu/command.h"

namespace xjitc {
namespace {

struct Budget {
  std::string workload;
  int64_t launches;
};

using Workload = testing::TestWithParam<Budget>;

TEST_P(Workload, KeepsToItsLaunchesAndWaitsOnlyAtTheEnd) {
  Outcome outcome = RunCommand("FAKE_CUDA_ONLY_COUNT=1 xjitc bench ../../bench/workloads/" +
                               GetParam().workload + ".hlo --device gpu --seconds 0 --json");
  ASSERT_EQ(outcome.status, 0) << outcome.output;
  int64_t runs = outcome.counts["cuMemcpyDtoHAsync_v2"];
  ASSERT_GT(runs, 0);
  EXPECT_LE(outcome.counts["kernels run"] + outcome.counts["cublasLtMatmul"],
            runs * GetParam().launches);
  // It also waits when it is created and when it is destroyed.
  EXPECT_EQ(outcome.counts["cuStreamSynchronize"], runs + 2);
}

INSTANTIATE_TEST_SUITE_P(Gpu, Workload,
                         testing::Values(Budget{"lstm", 405}, Budget{"resnet50", 62},
                                         Budget{"bert_base", 40}, Budget{"gpt2_decode", 34},
                                         Budget{"kalman_f64", 1}, Budget{"ilqr_mpc", 1}),
                         [](const auto& info) { return info.param.workload; });

}  // namespace
}  // namespace xjitc
