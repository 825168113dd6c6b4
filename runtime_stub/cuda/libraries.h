// NVIDIA's libraries, loaded at run time, so that a program neither links them nor needs their
// headers. A test holds the two tables against those headers.

#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime_stub/abi.h"

struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUgraphNode_st;
struct CUmod_st;
struct CUstream_st;

namespace xjitc_v2::cuda {

struct Driver {
#define XJITC_CUDA_FUNCTION(name, symbol, ...) int (*name)(__VA_ARGS__);
#define XJITC_CUDA_CONSTANT(name, symbol, value) static constexpr int name = value;
#include "runtime_stub/cuda/driver.def"

  // CUDA_KERNEL_NODE_PARAMS_v1.
  struct LaunchNode {
    CUfunc_st* kernel;
    unsigned blocks[3];
    unsigned threads[3];
    unsigned shared_bytes;
    void** parameters;
    void** extra;
  };

  // CUDA_MEMCPY3D.
  struct CopyNode {
    struct End {
      size_t position[4];
      int memory_type;
      void* host;
      uint64_t address;
      void* array[2];
      size_t pitches[2];
    } from, to;
    size_t extent[3];
  };

  // CUgraphEdgeData.
  struct Edge {
    unsigned char from_port;
    unsigned char to_port;
    unsigned char type;
    unsigned char reserved[5];
  };

  int version;  // 12040 for CUDA 12.4.
  // cuGraphAddDependencies_v2, or null before CUDA 12.3.
  int (*AddEdges)(CUgraph_st*, CUgraphNode_st* const*, CUgraphNode_st* const*, const void*, size_t);

  // Loads and starts the driver, and gives a status.
  int32_t Load(xjitc_group* group);
  const char* Explain(int result) const;
};

struct Cublas {
#define XJITC_CUDA_FUNCTION(name, symbol, ...) int (*name)(__VA_ARGS__);
#define XJITC_CUDA_CONSTANT(name, symbol, value) static constexpr int name = value;
#include "runtime_stub/cuda/cublas.def"

  // cublasLtMatmulHeuristicResult_t.
  struct Choice {
    uint64_t algorithm[8];
    size_t workspace_bytes;
    int status;
    float waves;
    int reserved[4];
  };

  // Those of CUDA that it may come from, in order of preference.
  static constexpr int kReleases[] = {13, 12};

  // False if that release is not installed.
  bool Load(int release);
};

}  // namespace xjitc_v2::cuda
