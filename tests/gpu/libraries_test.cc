// Holds the runtime's declarations of NVIDIA's libraries against NVIDIA's headers.

#include "runtime_stub/cuda/libraries.h"

#include <cublasLt.h>
#include <cuda.h>
#include <cudaTypedefs.h>
#include <gtest/gtest.h>

#include <type_traits>

// The runtime calls the first versions, which drivers before CUDA 12 have too.
#undef cuGraphAddKernelNode
std::remove_pointer_t<PFN_cuGraphAddKernelNode_v10000> cuGraphAddKernelNode;
#undef cuGraphExecKernelNodeSetParams
std::remove_pointer_t<PFN_cuGraphExecKernelNodeSetParams_v10010> cuGraphExecKernelNodeSetParams;

namespace {

// Whether the runtime's type `Ours` may stand for `Theirs` in a call.
template <typename Ours, typename Theirs>
constexpr bool Agrees() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using Pointee = std::remove_pointer_t<Ours>;
    return std::is_void_v<Pointee> || Agrees<Pointee, std::remove_pointer_t<Theirs>>();
  } else if constexpr (std::is_integral_v<Ours>) {
    return (std::is_integral_v<Theirs> || std::is_enum_v<Theirs>) && sizeof(Ours) == sizeof(Theirs);
  } else {
    return std::is_same_v<Ours, Theirs>;
  }
}

template <typename... Ours, typename Result, typename... Theirs>
constexpr bool CallsAgree(Result (*)(Theirs...), int (*)(Ours...)) {
  return Agrees<int, Result>() && (Agrees<Ours, Theirs>() && ...);
}

// `cuda.h` renames a function that has a later version, so a stale symbol expands to another name.
#define SPELLING(symbol) #symbol
#define CHECK_FUNCTION(spelling, symbol, ...)                                          \
  EXPECT_TRUE(CallsAgree(decltype(&symbol){}, std::add_pointer_t<int(__VA_ARGS__)>{})) \
      << spelling;                                                                     \
  EXPECT_STREQ(spelling, SPELLING(symbol));

TEST(Libraries, TheDriverIsAsItsHeaderSays) {
#define XJITC_CUDA_FUNCTION(name, symbol, ...) CHECK_FUNCTION(#symbol, symbol, __VA_ARGS__)
#define XJITC_CUDA_CONSTANT(name, symbol, value) EXPECT_EQ(symbol, value);
#include "runtime_stub/cuda/driver.def"
  using Launch = xjitc_v2::cuda::Driver::LaunchNode;
  using TheirLaunch = CUDA_KERNEL_NODE_PARAMS_v1;
  EXPECT_EQ(sizeof(Launch), sizeof(TheirLaunch));
  EXPECT_EQ(offsetof(Launch, blocks), offsetof(TheirLaunch, gridDimX));
  EXPECT_EQ(offsetof(Launch, threads), offsetof(TheirLaunch, blockDimX));
  EXPECT_EQ(offsetof(Launch, parameters), offsetof(TheirLaunch, kernelParams));
  using Copy = xjitc_v2::cuda::Driver::CopyNode;
  EXPECT_EQ(sizeof(Copy), sizeof(CUDA_MEMCPY3D));
  EXPECT_EQ(offsetof(Copy, from.memory_type), offsetof(CUDA_MEMCPY3D, srcMemoryType));
  EXPECT_EQ(offsetof(Copy, from.address), offsetof(CUDA_MEMCPY3D, srcDevice));
  EXPECT_EQ(offsetof(Copy, to.memory_type), offsetof(CUDA_MEMCPY3D, dstMemoryType));
  EXPECT_EQ(offsetof(Copy, to.address), offsetof(CUDA_MEMCPY3D, dstDevice));
  EXPECT_EQ(offsetof(Copy, extent), offsetof(CUDA_MEMCPY3D, WidthInBytes));
  using Edge = xjitc_v2::cuda::Driver::Edge;
  EXPECT_EQ(sizeof(Edge), sizeof(CUgraphEdgeData));
  EXPECT_EQ(offsetof(Edge, type), offsetof(CUgraphEdgeData, type));
}

TEST(Libraries, CublasIsAsItsHeaderSays) {
#define XJITC_CUDA_FUNCTION(name, symbol, ...) CHECK_FUNCTION(#symbol, symbol, __VA_ARGS__)
#define XJITC_CUDA_CONSTANT(name, symbol, value) EXPECT_EQ(symbol, value);
#include "runtime_stub/cuda/cublas.def"
  using Ours = xjitc_v2::cuda::Cublas::Choice;
  using Theirs = cublasLtMatmulHeuristicResult_t;
  EXPECT_EQ(sizeof(Ours), sizeof(Theirs));
  EXPECT_EQ(offsetof(Ours, algorithm), offsetof(Theirs, algo));
  EXPECT_EQ(offsetof(Ours, workspace_bytes), offsetof(Theirs, workspaceSize));
  EXPECT_EQ(offsetof(Ours, status), offsetof(Theirs, state));
}

}  // namespace
