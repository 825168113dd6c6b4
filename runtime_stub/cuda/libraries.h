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
struct CUmod_st;
struct CUstream_st;

namespace xjitc_v1::cuda {

struct Driver {
#define XJITC_CUDA_FUNCTION(name, symbol, ...) int (*name)(__VA_ARGS__);
#define XJITC_CUDA_CONSTANT(name, symbol, value) static constexpr int name = value;
#include "runtime_stub/cuda/driver.def"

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

  // False if it is not installed.
  bool Load();
};

}  // namespace xjitc_v1::cuda
