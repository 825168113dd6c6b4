#include "passes/program/thread_loops.h"

#include <algorithm>
#include <set>

#include "ir/hlo/queries.h"
#include "passes/layout/unbatch_loops.h"

namespace xjitc {
namespace {

// The driver keeps so much for each thread that the GPU can hold.
constexpr int64_t kMaxPrivateBytes = 8 << 10;

struct Uses {
  bool is_read_first = false;
  bool is_written = false;
  bool is_only_updated = true;  // In place, once a trip.
};

}  // namespace

std::optional<OneLaunch> PlanThreads(const BufferPlan& plan, KernelTable& kernels,
                                     const Step& loop) {
  if (loop.kind != Step::Kind::kLoop || !loop.trip_count ||
      FrontendAttribute(*loop.instruction, kIndependentTripsAttribute) !=
          absl::StrCat(*loop.trip_count)) {
    return std::nullopt;
  }
  std::map<BufferId, Uses> uses;
  bool fits = true;
  ForEachStep(loop.blocks[1], [&](const Step& step, int depth) {
    bool is_nest = step.kind == Step::Kind::kKernel &&
                   std::holds_alternative<Nest>(kernels.BodyOf(*step.instruction).work);
    fits &= is_nest || step.kind == Step::Kind::kCopy || step.kind == Step::Kind::kLoop;
    for (BufferId id : step.operands) uses.try_emplace(id, Uses{step.kind != Step::Kind::kLoop});
    for (BufferId id : step.results) {
      Uses& own = uses[id];
      own.is_only_updated &=
          is_nest && depth == 0 && !own.is_written && std::ranges::count(step.operands, id) > 0;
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
    bool is_own = !own.is_read_first || (buffer.kind == Buffer::Kind::kArena &&
                                         !own.is_only_updated && !outside.contains(id));
    bool is_carried = !is_own && own.is_written;
    bool is_counter = is_carried && buffer.size_bytes == ByteWidth(kS32);
    fits &= is_counter ? !launch.counter.valid() : !is_carried || own.is_only_updated;
    if (is_counter) launch.counter = id;
    if (is_counter || is_own) {
      launch.private_buffers.push_back(id);
      private_bytes += buffer.size_bytes;
    } else if (buffer.kind == Buffer::Kind::kArgument || buffer.kind == Buffer::Kind::kResult) {
      launch.callers_buffers.push_back(id);
    }
  }
  fits &= launch.counter.valid() && private_bytes <= kMaxPrivateBytes &&
          launch.callers_buffers.size() + 3 <= XJITC_GPU_MAX_PARAMETERS;
  return fits ? std::optional(launch) : std::nullopt;
}

}  // namespace xjitc
