// The config file, which says what machines a group compiles for and where its modules go, and the
// flags that override it.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/support/dims.h"
#include "ir/support/error.h"
#include "ir/target/target.h"

namespace xjitc {

struct ModuleConfig {
  std::optional<bool> host;
  Dims devices;  // Virtual devices: all replicas of a partition before the next.
  std::string colocate_with;
  Location location;
};

struct Config {
  std::string triple;  // Empty for the machine that compiles, and so is `cpu`.
  std::string cpu;
  int threads = 0;  // 0 leaves the number to the caller.

  DeviceKind device_kind = DeviceKind::kCpu;
  std::optional<int64_t> device_count;
  std::vector<int> gpu_architectures;  // 80 stands for sm_80. Ascending; empty for the default.
  Dims visible_devices;                // The platform id of each virtual device. Empty means all.

  bool tf32 = false;  // Whether products of default precision may round their factors to it.
  bool fast_convolutions = false;  // See `CpuTarget`.

  bool allow_soft_placement = true;
  std::map<std::string, ModuleConfig> modules;
  std::set<std::string> custom_calls;  // The C functions that the caller supplies.
  std::set<std::string> device_calls;  // Those of them that take a GPU's memory and stream.
  std::optional<int64_t> replicas;     // For modules that do not state theirs.
  std::optional<int64_t> partitions;
};

// The shared flags as the user wrote them. Each one that is set beats the file.
struct ConfigFlags {
  std::optional<std::string> config;  // The file's path.
  std::optional<std::string> visible_devices;
  std::optional<std::string> device;
  std::optional<std::string> target;
  std::optional<std::string> cpu;
  std::optional<std::string> gpu_arch;
  std::optional<int64_t> threads;
  std::optional<int64_t> replicas;
  std::optional<int64_t> partitions;
  std::optional<bool> fast_convolutions;
  std::optional<bool> tf32;
  // These add to the file's.
  std::vector<std::string> custom_calls;
  std::vector<std::string> device_calls;
};

absl::StatusOr<Config> ReadConfig(const ConfigFlags& flags);

// Like `ReadConfig`, with `file` in place of the one that the flags name.
absl::StatusOr<Config> ParseConfig(Source file, const ConfigFlags& flags = {});

}  // namespace xjitc
