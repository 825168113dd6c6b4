// What a module is compiled for: a row of the table of machines, and what is particular to one
// chip.

#pragma once

#include <string>
#include <vector>

#include "ir/target/machine.h"

namespace xjitc {

enum class DeviceKind : uint8_t { kCpu, kGpu };

struct CpuTarget : Machine {
  // The first row that `features` suffice for.
  explicit CpuTarget(Architecture architecture = Architecture::kX86, std::string features = "");

  // Whether code may use the feature that LLVM calls `name`, such as "avx512bf16".
  bool Has(absl::string_view name) const;
  // Lanes that all pick from so few elements of `width_bytes` do so in registers.
  int64_t MostLookUps(int width_bytes) const;
  bool is_avx512() const { return architecture == Architecture::kX86 && vector_bytes == 64; }

  std::string triple;  // As LLVM names them.
  std::string cpu;
  std::string features;  // "+avx2,-avx512f,...", with the implied ones too.

  bool has_fma = false;
  bool has_masked_memory = false;  // Masked loads and stores of 32- and 64-bit lanes are cheap.
  bool has_f16_convert = false;
  bool has_bf16_dot = false;
  bool has_int8_dot = false;

  int threads = 0;         // The most that a run may use; 0 leaves that to the caller.
  int likely_threads = 0;  // If known. It shapes tasks, but never in a way that results show.
  // An output of a convolution may take rounding errors from pixels outside its window.
  bool fast_convolutions = false;
};

struct GpuTarget : Machine {
  static constexpr int kHopper = 90;

  // The row of the newest.
  explicit GpuTarget(std::vector<int> architectures = {80});

  // The targets that share these architectures out, oldest first. Each gets code of its own from
  // the same schedules: Turing, Hopper, and all others.
  std::vector<GpuTarget> Generations() const;
  bool is_turing() const { return architectures.back() < 80; }
  bool includes_hopper() const;
  std::string ChipName(int architecture) const;  // As LLVM and `ptxas` know it.

  std::vector<int> architectures;  // 80 stands for sm_80. Ascending.
  // Whether code may use the instructions of sm_90a, which no later GPU has.
  bool is_only_hopper = false;
};

// A GPU module has both parts: its kernels run on `gpu`, and the code that launches them on `cpu`.
struct Target {
  DeviceKind device = DeviceKind::kCpu;
  CpuTarget cpu = CpuTarget();
  GpuTarget gpu = GpuTarget();

  bool is_gpu() const { return device == DeviceKind::kGpu; }
  bool has_fma() const { return is_gpu() || cpu.has_fma; }
  // The one that runs the kernels.
  const Machine& machine() const { return is_gpu() ? static_cast<const Machine&>(gpu) : cpu; }
};

}  // namespace xjitc
