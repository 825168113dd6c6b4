#include "passes/program/thread_loops.h"

#include <algorithm>
#include <set>

#include "ir/calls/routines.h"
#include "ir/hlo/queries.h"
#include "passes/layout/unbatch_loops.h"

namespace xjitc {
namespace {

// The driver keeps so much for each thread that the GPU can hold.
constexpr int64_t kMaxPrivateBytes = 8 << 10;
// A task has its own copy of so small a constant, which LLVM can then fold.
constexpr int64_t kMaxCopiedConstantBytes = 1024;

struct Uses {
  bool is_read_first = false;
  bool is_written = false;
  bool is_only_updated = true;  // In place, once a trip.
};

// Whether the place where it stores depends on data. An update of a small array rewrites it all.
bool StoresOnlyAPart(const Nest& nest, int64_t result) {
  return std::ranges::all_of(nest.stores, [&](const Store& store) {
    return store.result != result || !VariablesOf(store.address).empty();
  });
}

bool IsHandedToTask(const Buffer& buffer) {
  return buffer.kind != Buffer::Kind::kConstant || buffer.size_bytes > kMaxCopiedConstantBytes;
}

// Those of the arena keep their order and their overlaps, without the gaps between them.
void PackPrivateBuffers(const BufferPlan& plan, OneLaunch& launch) {
  std::vector<BufferId> ids = launch.private_buffers;
  std::ranges::sort(ids, {},
                    [&](BufferId id) { return std::pair(plan[id].kind, plan[id].number); });
  int64_t& end = launch.local_bytes;
  int64_t gaps = 0;
  for (BufferId id : ids) {
    const Buffer& buffer = plan[id];
    if (buffer.kind == Buffer::Kind::kStack || id == launch.counter) continue;
    bool is_in_arena = buffer.kind == Buffer::Kind::kArena;
    if (is_in_arena) gaps = std::max(gaps, buffer.number - end);
    int64_t offset = launch.local_offsets[id] = is_in_arena ? buffer.number - gaps : end;
    end = std::max(end, offset + RoundUp(buffer.size_bytes, kBufferAlignment));
  }
}

}  // namespace

std::optional<OneLaunch> PlanThreads(const BufferPlan& plan, KernelTable& kernels, const Step& loop,
                                     const Target& target) {
  if (loop.kind != Step::Kind::kLoop || !loop.trip_count ||
      FrontendAttribute(*loop.instruction, kIndependentTripsAttribute) !=
          absl::StrCat(*loop.trip_count)) {
    return std::nullopt;
  }
  std::map<BufferId, Uses> uses;
  bool fits = true;
  ForEachStep(loop.blocks[1], [&](const Step& step, int depth) {
    const Nest* nest = step.kind == Step::Kind::kKernel
                           ? std::get_if<Nest>(&kernels.BodyOf(*step.instruction).work)
                           : nullptr;
    bool suits_gpu =
        nest != nullptr || step.kind == Step::Kind::kCopy || step.kind == Step::Kind::kLoop;
    fits &= target.is_gpu() ? suits_gpu
                            : step.kind != Step::Kind::kCall || CallsRoutine(*step.instruction);
    for (BufferId id : step.operands) uses.try_emplace(id, Uses{step.kind != Step::Kind::kLoop});
    for (BufferId id :
         step.kind == Step::Kind::kSwap ? Join(step.operands, step.results) : step.results) {
      Uses& own = uses[id];
      own.is_only_updated &=
          nest != nullptr && depth == 0 && !own.is_written &&
          std::ranges::count(step.operands, id) > 0 &&
          StoresOnlyAPart(*nest, std::ranges::find(step.results, id) - step.results.begin());
      own.is_written = true;
    }
  });
  // What no step outside the loop touches starts each trip with no values.
  std::set<BufferId> outside;
  std::set<const Step*> inside;
  ForEachStep(loop.blocks[1], [&](const Step& step, int) { inside.insert(&step); });
  ForEachStep(plan.steps, [&](const Step& step, int) {
    if (inside.contains(&step)) return;
    outside.insert(step.operands.begin(), step.operands.end());
    outside.insert(step.results.begin(), step.results.end());
  });
  OneLaunch launch;
  int64_t private_bytes = 0;
  for (const auto& [id, own] : uses) {
    const Buffer& buffer = plan[id];
    bool is_scratch = buffer.kind == Buffer::Kind::kArena || buffer.kind == Buffer::Kind::kStack;
    bool is_own = !own.is_read_first || (is_scratch && !outside.contains(id));
    bool is_carried = !is_own && own.is_written;
    bool is_counter = is_carried && buffer.size_bytes == ByteWidth(kS32);
    fits &= is_counter ? !launch.counter.valid() : !is_carried || own.is_only_updated;
    if (is_counter) launch.counter = id;
    if (is_counter || is_own) {
      launch.private_buffers.push_back(id);
      private_bytes += buffer.size_bytes;
    } else if (target.is_gpu() ? !is_scratch && buffer.kind != Buffer::Kind::kConstant
                               : IsHandedToTask(buffer)) {
      launch.callers_buffers.push_back(id);
    }
  }
  if (!fits || !launch.counter.valid()) return std::nullopt;
  if (!target.is_gpu()) {
    PackPrivateBuffers(plan, launch);
  } else if (private_bytes > kMaxPrivateBytes ||
             launch.callers_buffers.size() + 3 > XJITC_GPU_MAX_PARAMETERS) {
    return std::nullopt;
  }
  return launch;
}

OneLaunch PlanStrands(const BufferPlan& plan, const Step& bundle, BufferId counter) {
  OneLaunch launch = {.private_buffers = {counter}, .counter = counter};
  for (BufferId id : BuffersOf({&bundle, 1})) {
    if (!std::ranges::binary_search(bundle.operands, id)) {
      launch.private_buffers.push_back(id);
    } else if (IsHandedToTask(plan[id])) {
      launch.callers_buffers.push_back(id);
    }
  }
  PackPrivateBuffers(plan, launch);
  return launch;
}

}  // namespace xjitc
