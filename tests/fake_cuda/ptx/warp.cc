// Runs a grid, one block at a time and one warp at a time.
//
// A warp whose threads diverge runs the path that is furthest behind, so paths meet again where the
// code does. PTX promises no order among blocks or warps, so they run in an unlikely one.

#include "tests/fake_cuda/ptx/warp.h"

#include <algorithm>
#include <cfenv>
#include <cstring>
#include <utility>

namespace fake_cuda {
namespace {

std::array<uint32_t, 3> Coordinates(uint64_t number, const std::array<uint32_t, 3>& sizes) {
  return {static_cast<uint32_t>(number % sizes[0]),
          static_cast<uint32_t>(number / sizes[0] % sizes[1]),
          static_cast<uint32_t>(number / sizes[0] / sizes[1])};
}

uint64_t Volume(const std::array<uint32_t, 3>& sizes) {
  return uint64_t{sizes[0]} * sizes[1] * sizes[2];
}

// The odd numbers below `count` going down, then the even ones going up.
uint64_t Scramble(uint64_t turn, uint64_t count) {
  uint64_t odd_count = count / 2;
  return turn < odd_count ? 2 * (odd_count - turn) - 1 : 2 * (turn - odd_count);
}

// A device neither flushes subnormals nor rounds oddly because its host thread does.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

}  // namespace

Warp::Warp(Block& block, int number, std::span<Lanes> registers)
    : block_(block),
      number_(number),
      registers_(registers.data()),
      constants_(block.kernel.constants.data()),
      local_(block.kernel.local_bytes * kWarpSize) {
  const Launch& launch = block.launch;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    uint64_t thread = number * kWarpSize + lane;
    if (thread < Volume(launch.block)) threads_ |= Mask{1} << lane;
    std::array<uint32_t, 3> thread_id = Coordinates(thread, launch.block);
    for (int axis = 0; axis < 3; ++axis) {
      At(kThreadId + axis, lane) = thread_id[axis];
      At(kBlockSize + axis, lane) = launch.block[axis];
      At(kGridSize + axis, lane) = launch.grid[axis];
    }
    At(kLaneId, lane) = lane;
  }
}

void Warp::Start(const std::array<uint32_t, 3>& block_id) {
  for (int axis = 0; axis < 3; ++axis) registers_[kBlockId + axis].fill(block_id[axis]);
  std::ranges::fill(local_, kPoison);
  live_ = threads_;
  paths_ = {{0, live_}};
  copies_ = {{}};
  product_reads_ = {{}};
}

void Warp::NoteAtomic(uint64_t address) {
  if (block_.fence_phase == 0) return;
  block_.released[address][block_.clock.block_phase] = block_.fence_phase;
  block_.last_atomic = address;
}

void Warp::Fence() {
  block_.fence_phase = block_.clock.phase;
  if (!block_.last_atomic) return;
  for (auto [first, end] : block_.released[*block_.last_atomic])
    block_.seen[first] = std::max(block_.seen[first], end);
}

const uint8_t* Warp::FindForWarpGroup(uint64_t offset) {
  Meter* meter = std::exchange(block_.meter, nullptr);  // A swizzle leaves it no conflicts.
  const uint8_t* bytes = Find(kSharedWindow + offset, 16, 0, Access::kRead);
  block_.meter = meter;
  auto [writer, fences] = block_.shared_writes[offset / 16];
  Require(block_.proxy_fences[writer] > fences, CUDA_ERROR_LAUNCH_FAILED,
          "`wgmma` reads what no `fence.proxy.async` has shown it");
  product_reads_.back().push_back(offset);
  return bytes;
}

void Warp::AwaitProducts(size_t pending_groups) {
  Meter* meter = std::exchange(block_.meter, nullptr);
  for (; product_reads_.size() > pending_groups + 1; product_reads_.pop_front()) {
    for (uint64_t offset : product_reads_.front())
      Find(kSharedWindow + offset, 16, 0, Access::kRead);
  }
  block_.meter = meter;
}

void Warp::FenceWarpGroups() { ++block_.proxy_fences[number_]; }

void Warp::StartCopy(const Copy& copy) {
  std::memset(Find(copy.to, copy.bytes.size(), copy.lane, Access::kWrite), kPoison,
              copy.bytes.size());
  copies_.back().push_back(copy);
}

void Warp::AwaitCopies(size_t pending_groups) {
  Meter* meter = std::exchange(block_.meter, nullptr);  // They have been counted.
  for (; copies_.size() > pending_groups + 1; copies_.pop_front()) {
    for (const Copy& copy : copies_.front())
      std::ranges::copy(copy.bytes, Find(copy.to, copy.bytes.size(), copy.lane, Access::kWrite));
  }
  block_.meter = meter;
}

Mask Warp::Where(Register predicate) const {
  const Lanes& values = In(predicate);
  uint64_t mask = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) mask |= (values[lane] & 1) << lane;
  return static_cast<Mask>(mask);
}

// Orders the paths, joins those at one step, and lets those that wait look again after a change.
void Warp::MergePaths() {
  std::ranges::sort(paths_, {}, &Path::position);
  for (size_t i = 1; i < paths_.size(); ++i) {
    if (paths_[i].position != paths_[i - 1].position) continue;
    paths_[i].lanes |= std::exchange(paths_[i - 1].lanes, 0);
  }
  if (std::erase_if(paths_, [](const Path& path) { return path.lanes == 0; }) == 0) return;
  for (Path& path : paths_) path.waiting = false;
}

Mask Warp::Awaited(const Step& step, Mask active) const {
  const Lanes& members = In(step.members);
  Mask awaited = 0;
  ForEachLane(active, [&](int lane) {
    Require((members[lane] >> lane & 1) != 0, CUDA_ERROR_ILLEGAL_INSTRUCTION,
            "a thread is not in its own member mask");
    awaited |= static_cast<Mask>(members[lane]);
  });
  return awaited & live_;
}

// Runs one path until it splits, waits, ends or catches up with the next.
Warp::Stop Warp::Advance(size_t path_number) {
  Path& path = paths_[path_number];
  int64_t next = path_number + 1 < paths_.size() ? paths_[path_number + 1].position : INT64_MAX;
  const Step* steps = block_.kernel.steps.data();
  try {
    while (path.position < next) {
      if (block_.meter != nullptr) block_.meter->EndInstruction();
      const Step& step = steps[path.position];
      Mask active = path.lanes;
      if (step.guard != kNoGuard) {
        active &= Where(step.guard) ^ (step.guard_negated ? kAllLanes : 0);
      }
      if (active == 0) {
        ++path.position;
      } else if (step.kind == Step::Kind::kPlain) {
        step.run(*this, step, active);
        ++path.position;
      } else if (step.kind == Step::Kind::kBranch && active == path.lanes) {
        path.position = step.immediate;
      } else if (step.kind == Step::Kind::kBranch || step.kind == Step::Kind::kExit) {
        path.lanes &= ~active;
        ++path.position;
        if (step.kind == Step::Kind::kExit) live_ &= ~active;
        paths_.push_back({step.immediate, active & live_});
        break;
      } else if ((Awaited(step, active) & ~active) != 0) {
        path.waiting = true;
        break;
      } else {
        if (step.run != nullptr) step.run(*this, step, active);
        ++path.position;
        if (step.kind == Step::Kind::kBarrier) return Stop::kAtBarrier;
      }
    }
  } catch (const Fault& fault) {
    Fail(fault.code, "line ", steps[path.position].line, " of ", block_.kernel.name, ": ",
         fault.message);
  }
  return Stop::kMoved;
}

bool Warp::RunToBarrier() {
  while (live_ != 0) {
    MergePaths();
    auto ready = std::ranges::find(paths_, false, &Path::waiting);
    if (ready == paths_.end()) {
      Fail(CUDA_ERROR_LAUNCH_FAILED, "line ", block_.kernel.steps[paths_[0].position].line, " of ",
           block_.kernel.name, ": threads of a warp wait for others that never come");
    }
    if (Advance(ready - paths_.begin()) == Stop::kAtBarrier) return true;
  }
  return false;
}

void RunKernel(const Kernel& kernel, const Launch& launch, DeviceMemory& memory, Meter* meter) {
  DefaultFloatEnvironment float_environment;
  static Clock clock;
  clock.launch_phase = ++clock.phase;
  uint64_t shared_bytes = kernel.shared_bytes + launch.dynamic_shared_bytes;
  Block block{kernel,
              launch,
              memory,
              clock,
              launch.parameters,
              std::vector<uint8_t>(shared_bytes),
              RaceDetector(shared_bytes),
              meter,
              std::vector<std::pair<int, uint64_t>>(shared_bytes / 16 + 1)};
  clock.seen = &block.seen;
  size_t warp_count = (Volume(launch.block) + kWarpSize - 1) / kWarpSize;
  // Registers start with any value, so all launches use the same ones.
  static auto& registers = *new std::vector<Lanes>;
  registers.resize(std::max(registers.size(), warp_count * kernel.register_count));
  std::vector<Warp> warps;
  for (size_t turn = 0; turn < warp_count; ++turn) {
    warps.emplace_back(block, Scramble(turn, warp_count),
                       std::span(registers).subspan(turn * kernel.register_count));
  }
  uint64_t block_count = Volume(launch.grid);
  for (uint64_t turn = 0; turn < block_count; ++turn) {
    std::ranges::fill(block.shared, kPoison);
    clock.block_phase = clock.phase;
    block.fence_phase = 0;
    block.last_atomic.reset();
    block.seen.clear();
    for (Warp& warp : warps) warp.Start(Coordinates(Scramble(turn, block_count), launch.grid));
    for (bool running = true; running; ++clock.phase) {
      Require(launch.max_barriers == 0 ||
                  std::cmp_less_equal(clock.phase - clock.block_phase, launch.max_barriers),
              CUDA_ERROR_LAUNCH_TIMEOUT, "the watchdog ended ", kernel.name);
      running = false;
      for (Warp& warp : warps) running |= warp.RunToBarrier();
    }
  }
}

}  // namespace fake_cuda
