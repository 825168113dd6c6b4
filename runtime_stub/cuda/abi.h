// The contract between a GPU module's host code and the runtime's CUDA part.
//
// The module's function sees device addresses only. Its calls add commands to a queue, which runs
// in order, at the latest when something waits for it. After a failure they do nothing, and the
// next call that gives a status reports it.

#pragma once

#include <cstdint>

#include "runtime_stub/abi.h"

extern "C" {

inline constexpr int XJITC_GPU_BLOCK_THREADS = 256;
inline constexpr int XJITC_GPU_ALIGNMENT = 16;        // Of every buffer that a kernel gets.
inline constexpr int XJITC_GPU_MAX_PARAMETERS = 512;  // Of 8 bytes each.

// A form of a module's kernels, for GPUs from one architecture on.
struct xjitc_gpu_variant {
  int64_t architecture;  // 80 stands for sm_80.
  // Such kernels run on no later GPU, and wait by themselves for the launch before them.
  int64_t is_only_hopper;
};

// Some of a module's kernels, compiled together. Both lists are by variant.
struct xjitc_gpu_image {
  const char* const* ptx;
  const void* const* cubins;  // Null for one that serves only later GPUs.
};

struct xjitc_gpu_kernel {
  const char* name;
  int64_t image;
  int64_t block_count;
  int64_t parameter_count;
  const int64_t* shared_bytes;  // By variant.
};

// A batch of column-major matrices, as they lie in memory. Sizes are in elements.
struct xjitc_gpu_matrix {
  int64_t type;
  int64_t rows;
  int64_t columns;
  int64_t column_stride;
  int64_t batch_stride;
  int64_t is_transposed;  // Whether the product takes its transpose.
};

// The places of a product's arrays: result = left * right + addend + bias.
enum { XJITC_GPU_LEFT, XJITC_GPU_RIGHT, XJITC_GPU_ADDEND, XJITC_GPU_RESULT, XJITC_GPU_BIAS };

struct xjitc_gpu_product {
  int64_t batch_count;
  xjitc_gpu_matrix matrices[XJITC_GPU_BIAS];
  int64_t is_tf32;     // Whether factors of f32 are rounded to that.
  int64_t has_bias;    // A vector of the result's type, which is added to each of its columns.
  int64_t has_addend;  // Otherwise the result stands in its place, and is not read.
};

struct xjitc_gpu_module {
  const xjitc_gpu_variant* variants;  // By ascending architecture.
  int64_t variant_count;
  const xjitc_gpu_image* images;
  int64_t image_count;
  const xjitc_gpu_kernel* kernels;
  int64_t kernel_count;
  const xjitc_gpu_product* products;
  int64_t product_count;
  const void* constants;
  int64_t constant_bytes;
  const int64_t* buffer_bytes;  // Of each argument, and then of each result.
};

// Device addresses, for the run in progress.
struct xjitc_gpu_memory {
  uint64_t arena;
  uint64_t constants;
  uint64_t* arguments;
  uint64_t* results;
};

const xjitc_gpu_memory* xjitc_v2_cuda_memory(xjitc_context* context);

// Whether the GPU ends a kernel that takes more than a few seconds.
int32_t xjitc_v2_cuda_has_watchdog(xjitc_context* context);

void xjitc_v2_cuda_launch(xjitc_context* context, int64_t kernel, const uint64_t* parameters);
// Gives 0, and queues nothing, if no library can compute the product.
int32_t xjitc_v2_cuda_multiply(xjitc_context* context, int64_t product, const uint64_t* arrays);
// The two ranges are the same, or do not overlap.
void xjitc_v2_cuda_copy(xjitc_context* context, uint64_t to, uint64_t from, int64_t size_bytes);

// These wait for the queue, and give a status. A read is of at most 8 bytes.
int32_t xjitc_v2_cuda_read(xjitc_context* context, void* to, uint64_t from, int64_t size_bytes);
int32_t xjitc_v2_cuda_wait(xjitc_context* context);

}  // extern "C"
