// What the passes and back ends need to know of the machine that a module will run on.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace xjitc {

enum class DeviceKind : uint8_t { kCpu, kGpu };

inline constexpr int kCacheLineBytes = 64;

struct CpuTarget {
  enum class Architecture : uint8_t { kX86, kAArch64, kOther };

  std::string triple;  // As LLVM names them.
  std::string cpu;
  std::string features;  // "+avx2,-avx512f,...".
  Architecture architecture = Architecture::kOther;
  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_fma = false;
  bool has_masked_memory = false;  // Masked loads and stores of 32- and 64-bit lanes are cheap.
  bool has_f16_convert = false;
  bool has_bf16_dot = false;
  bool has_int8_dot = false;
  int64_t l1_bytes = int64_t{32} << 10;
  int64_t l2_bytes = int64_t{512} << 10;
  int threads = 0;  // The most that a run may use; 0 leaves that to the caller.
  // An output of a convolution may take rounding errors from pixels outside its window.
  bool fast_convolutions = false;

  bool is_avx512() const { return architecture == Architecture::kX86 && vector_bytes == 64; }
};

struct GpuTarget {
  std::vector<int> architectures = {80};  // 80 stands for sm_80. Ascending.
};

// A GPU module has both parts: its kernels run on `gpu`, and the code that launches them on `cpu`.
struct Target {
  DeviceKind device = DeviceKind::kCpu;
  CpuTarget cpu;
  GpuTarget gpu;

  bool is_gpu() const { return device == DeviceKind::kGpu; }
  bool has_fma() const { return is_gpu() || cpu.has_fma; }
};

}  // namespace xjitc
