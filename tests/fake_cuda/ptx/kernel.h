// A PTX kernel, decoded for the interpreter.
//
// Each PTX statement becomes a few steps, and each step is a function that works on all 32 lanes
// of a warp. Calls are inlined, and immediates are registers that all warps share.

#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tests/fake_cuda/memory.h"
#include "tests/fake_cuda/ptx/meter.h"

namespace fake_cuda {

inline constexpr int kWarpSize = 32;

using Mask = uint32_t;  // A bit for each lane.
inline constexpr Mask kAllLanes = ~Mask{0};

// One register of each thread of a warp. A read ignores the bits above its own type.
struct alignas(64) Lanes : std::array<uint64_t, kWarpSize> {};

// A position among the warp's registers, or if negative, the complement of one among constants.
using Register = int32_t;

// The registers that every kernel starts with. Each triple is x, y, z.
enum : Register {
  kThreadId = 0,
  kBlockSize = 3,
  kBlockId = 6,
  kGridSize = 9,
  kLaneId = 12,
  kCarry,
  kSink,  // Written as `_`.
  kNoGuard,
  kFirstFreeRegister,
};

// Where the other state spaces lie among generic addresses.
inline constexpr uint64_t kWindowBytes = uint64_t{1} << 32;
inline constexpr uint64_t kSharedWindow = uint64_t{0xA1} << 56;
inline constexpr uint64_t kLocalWindow = uint64_t{0xA2} << 56;
inline constexpr uint64_t kParameterWindow = uint64_t{0xA3} << 56;

class Warp;
struct Step;
using Handler = void (*)(Warp& warp, const Step& step, Mask active);

struct Step {
  enum class Kind : uint8_t {
    kPlain,
    kBranch,  // To the step at `immediate`.
    kExit,
    kCollective,  // Waits for the lanes that `members` names.
    kBarrier,     // Waits for the whole block.
  };

  Handler run = nullptr;
  Kind kind = Kind::kPlain;
  bool guard_negated = false;
  int8_t rounding = 0;  // A position in `kRoundingModes`.
  int8_t count = 0;     // Of the elements of a vector.
  Register guard = kNoGuard;
  Register members = 0;
  int32_t line = 0;
  int64_t immediate = 0;
  std::array<Register, 14> registers{};  // Results first.
};

struct Parameter {
  uint64_t offset;
  uint64_t size_bytes;
};

struct Kernel {
  std::string name;
  std::vector<Step> steps;
  std::vector<Lanes> constants;
  std::vector<std::function<void(Warp&)>> closures;
  int register_count = kFirstFreeRegister;
  std::vector<Parameter> parameters;
  uint64_t parameter_bytes = 0;
  uint64_t local_bytes = 0;
  uint64_t shared_bytes = 0;  // Dynamic shared memory starts here.
  uint64_t max_threads = 1024;
  // Whether it waits for the launch before it, ahead of any branch or access to global memory.
  bool waits_by_itself = false;
};

struct Launch {
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint64_t dynamic_shared_bytes;
  std::vector<uint8_t> parameters;
  DeviceSet reachable;
  int64_t max_barriers;  // That a block may pass before the watchdog ends it; 0 without one.
};

// Runs a whole grid, and throws a `Fault` that names the line at the first thing it does wrong.
// `meter` may be null.
void RunKernel(const Kernel& kernel, const Launch& launch, DeviceMemory& memory, Meter* meter);

}  // namespace fake_cuda
