#include "codegen/gpu/pausing_steps.h"

#include <algorithm>

namespace xjitc::gpu {
namespace {

// Each before those inside it.
std::vector<const Step*> LoopsOf(Steps steps) {
  std::vector<const Step*> loops;
  ForEachStep(steps, [&](const Step& step, int) {
    if (step.kind == Step::Kind::kLoop) loops.push_back(&step);
  });
  return loops;
}

// Inner loops pay for their own trips.
int64_t StepsPerTrip(const Step& loop) {
  int64_t count = 1;
  for (const Block& block : loop.blocks) {
    ForEachStep(block, [&](const Step&, int loop_depth) { count += loop_depth == 0 ? 1 : 0; });
  }
  return count;
}

// The saved state is the place, then each loop's trip, and then the shared memory.
int64_t SavedWordBytes(Steps steps) {
  return RoundUp(8 * (1 + std::ssize(LoopsOf(steps))), kVectorBytes);
}

class PausingEmitter {
 public:
  PausingEmitter(const PausingSetup& setup, Steps steps)
      : setup_(setup),
        b_(setup.block.emitter),
        steps_(steps),
        loops_(LoopsOf(steps)),
        saved_words_(setup.saved.As(kS64)),
        saved_shared_(setup.saved + SavedWordBytes(steps)) {}

  void Emit() {
    Value argument = Cast(setup_.block.argument, kS64);
    Value never_pauses = Eq(argument, kNeverPause);
    place_ = Variable(Cast(Select(never_pauses, kFromTheStart, argument), kS32));
    steps_left_ =
        Variable(Select(never_pauses, b_.Constant(kS64, INT64_MAX), setup_.steps_per_launch));
    for (size_t i = 0; i < loops_.size(); ++i) trips_.emplace_back(b_.Constant(kS64, 0));
    b_.If(place_.Get() > 0, [&] { Restore(); });
    EmitSteps(steps_);
    b_.If(place_.Get() < 0, [&] { Save(); });
    b_.If(Eq(setup_.block.thread, 0), [&] { saved_words_.Store(Cast(-place_.Get(), kS64)); });
  }

 private:
  int64_t NumberOf(const Step& loop) const {
    return std::ranges::find(loops_, &loop) - loops_.begin() + 1;
  }

  Value IsRunning() const { return Eq(place_.Get(), 0); }

  // Whether the launch is on its way to a loop among `steps`.
  Value Seeks(Steps steps) const {
    std::vector<const Step*> loops = LoopsOf(steps);
    if (loops.empty()) return b_.Constant(kPred, 0);
    Value place = place_.Get();
    Value is_past_first = place >= NumberOf(*loops.front());
    return is_past_first & (place <= NumberOf(*loops.back()));
  }

  void EmitSteps(Steps steps) {
    auto has_loop = [](const Step& step) { return !LoopsOf({&step, 1}).empty(); };
    while (!steps.empty()) {
      size_t plain_count = std::ranges::find_if(steps, has_loop) - steps.begin();
      if (plain_count > 0) {
        b_.If(IsRunning(), [&] { setup_.emit_steps(steps.first(plain_count)); });
      } else if (steps[0].kind == Step::Kind::kLoop) {
        EmitLoop(steps[0]);
      } else {
        EmitBranch(steps[0]);
      }
      steps = steps.subspan(std::max<size_t>(plain_count, 1));
    }
  }

  // A launch pauses, and the next goes on, just before a loop's test.
  void PauseOrResume(const Step& loop) {
    int64_t number = NumberOf(loop);
    b_.If(Eq(place_.Get(), number), [&] { place_.Set(0); });
    b_.If(IsRunning(), [&] {
      b_.If(steps_left_.Get() <= 0, [&] { place_.Set(-number); });
      steps_left_.Set(steps_left_.Get() - StepsPerTrip(loop));
    });
  }

  void EmitLoop(const Step& loop) {
    const std::optional<int64_t>& counted = loop.trip_count;
    const Variable& trip = trips_[NumberOf(loop) - 1];
    auto test = [&] {
      PauseOrResume(loop);
      if (!counted) EmitSteps(loop.blocks[0]);
      Variable enters(Seeks(loop.blocks[1]));
      b_.If(IsRunning(), [&] {
        enters.Set(counted ? trip.Get() < *counted : setup_.read_scalar(loop.operands[0], kPred));
      });
      return enters.Get();
    };
    b_.If(IsRunning(), [&] { trip.Set(0); });
    b_.While(test, [&] {
      EmitSteps(loop.blocks[1]);
      if (counted) b_.If(IsRunning(), [&] { trip.Set(trip.Get() + 1); });
    });
  }

  void EmitBranch(const Step& branch) {
    int64_t count = std::ssize(branch.blocks);
    Variable chosen(b_.Constant(kU32, count));
    b_.If(IsRunning(), [&] {
      Value selector = Cast(setup_.read_scalar(branch.operands[0], kS32), kU32);
      chosen.Set(Select(selector < count, selector, count - 1));
    });
    for (int64_t i = 0; i < count; ++i) {
      Value is_sought = Seeks(branch.blocks[i]);
      b_.If(is_sought | Eq(chosen.Get(), i), [&] { EmitSteps(branch.blocks[i]); });
    }
  }

  void CopyShared(Pointer to, Pointer from) const {
    constexpr int kLanes = kVectorBytes / 4;
    setup_.block.ForEach(setup_.shared_bytes / kVectorBytes, [&](Value i) {
      Value vector = VectorAt(from.As(kU32), i * kLanes, kLanes).Load(kLanes);
      VectorAt(to.As(kU32), i * kLanes, kLanes).Store(vector);
    });
  }

  void Save() const {
    CopyShared(saved_shared_, setup_.shared);
    b_.If(Eq(setup_.block.thread, 0), [&] {
      for (size_t i = 0; i < trips_.size(); ++i) (saved_words_ + (1 + i)).Store(trips_[i].Get());
    });
  }

  void Restore() const {
    CopyShared(setup_.shared, saved_shared_);
    for (size_t i = 0; i < trips_.size(); ++i) trips_[i].Set((saved_words_ + (1 + i)).Load());
    Barrier(b_);
  }

  const PausingSetup& setup_;
  Emitter& b_;
  Steps steps_;
  std::vector<const Step*> loops_;  // Numbered from 1.
  Pointer saved_words_;
  Pointer saved_shared_;
  Variable place_;  // 0 while it runs, n on its way to loop n, and -n once it has paused there.
  Variable steps_left_;
  std::vector<Variable> trips_;  // Only those of counted loops advance.
};

}  // namespace

int64_t SavedStateBytes(Steps steps, int64_t shared_bytes) {
  return SavedWordBytes(steps) + shared_bytes;
}

void EmitPausingSteps(const PausingSetup& setup, Steps steps) {
  PausingEmitter(setup, steps).Emit();
}

}  // namespace xjitc::gpu
