// Kernels for `driver_test.cc`, so that the interpreter is tested on NVIDIA's own PTX.

#include "kernels.h"

#define KERNEL extern "C" __global__ void

__device__ int Thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL integers(const int64_t* in, int64_t* out) {
  Integers(in[Thread()], in[Thread() + 1], out + Thread() * kIntegerResults);
}

KERNEL math_f32(const float* in, float* out) { Math(in[Thread()], out + Thread() * kMathResults); }

KERNEL math_f64(const double* in, double* out) {
  Math(in[Thread()], out + Thread() * kMathResults);
}

__device__ unsigned short ToHalf(float x) {
  unsigned short half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(x));
  return half;
}

KERNEL halves(const float* in, unsigned short* out) {
  float x = in[Thread()];
  out += 3 * Thread();
  out[0] = ToHalf(x);
  asm("cvt.rz.f16.f32 %0, %1;" : "=h"(out[1]) : "f"(x));
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(out[2]) : "f"(x));
}

KERNEL block_sum(const int* in, int* out) {
  extern __shared__ int sums[];
  int sum = in[Thread()];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x < blockDim.x / 32) atomicAdd(out, sums[threadIdx.x]);
}

KERNEL shuffles(const int*, int* out) {
  int lane = threadIdx.x;
  out[lane] = __shfl_up_sync(~0U, lane, 3, 8);
  out[32 + lane] = __shfl_xor_sync(~0U, lane, 5);
  out[64 + lane] = __shfl_sync(~0U, lane, 18, 16);
  out[96 + lane] = __ballot_sync(~0U, lane % 3 == 0);
}

// D = A B for row-major A[16][16], B[16][8] and D[16][8].
KERNEL matrix_product(const float* in, float* d) {
  __shared__ __align__(16) unsigned short tile[16 * 24];
  int lane = threadIdx.x;
  for (int i = lane; i < 16 * 24; i += 32) tile[i] = ToHalf(in[i]);
  __syncthreads();
  unsigned a[4];
  unsigned b[2];
  auto address = [](const void* p) { return static_cast<unsigned>(__cvta_generic_to_shared(p)); };
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
               : "r"(address(tile + lane % 16 * 16 + lane / 16 * 8))
               : "memory");
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
               : "=r"(b[0]), "=r"(b[1])
               : "r"(address(tile + 256 + lane % 16 * 8))
               : "memory");
  float c[4] = {};
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  for (int i = 0; i < 4; ++i) d[(lane / 4 + i / 2 * 8) * 8 + lane % 4 * 2 + i % 2] = c[i];
}

// The 16 by 32 bytes of A, and then the 8 by 32 of B's transpose.
KERNEL multiply_bytes(const unsigned* in, int* d) {
  int row = threadIdx.x / 4;
  int word = threadIdx.x % 4;
  const unsigned* a = in + row * 8 + word;
  const unsigned* b = a + 16 * 8;
  int c[4] = {};
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
      : "r"(a[0]), "r"(a[64]), "r"(a[4]), "r"(a[68]), "r"(b[0]), "r"(b[4]));
  for (int i = 0; i < 4; ++i) d[(row + i / 2 * 8) * 8 + word * 2 + i % 2] = c[i];
}

KERNEL increment(const int* in, int* out) { out[Thread()] = in[Thread()] + 1; }

KERNEL misaligned(const int* in, int2* out) { *out = *reinterpret_cast<const int2*>(in + 1); }

KERNEL missing_barrier(const int* in, int* out) {
  __shared__ volatile int values[64];
  values[threadIdx.x] = in[threadIdx.x];
  out[threadIdx.x] = values[63 - threadIdx.x];
}

KERNEL racing_blocks(const int* in, int* out) { out[threadIdx.x] += in[Thread()]; }

KERNEL partial_shuffle(const int* in, int* out) {
  if (threadIdx.x < 16) out[threadIdx.x] = __shfl_xor_sync(~0U, in[threadIdx.x], 1);
  __syncthreads();
  out[threadIdx.x] += 1;
}
