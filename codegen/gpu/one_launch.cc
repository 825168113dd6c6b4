#include "codegen/gpu/one_launch.h"

#include "codegen/gpu/emit_grid.h"
#include "codegen/gpu/pausing_steps.h"

namespace xjitc::gpu {
namespace {

// With its counter known, a thread can keep in registers the arrays that such a loop indexes.
constexpr int64_t kMaxUnrolledTrips = 8;

// The device's side of a plan, inside one block. Loops and branches come from the base class.
class BlockDevice : public Device {
 public:
  BlockDevice(const DeviceSetup& outer, ThreadBlock& block, const OneLaunch& launch,
              absl::FunctionRef<int64_t(int64_t)> constant_offset)
      : Device({outer.program, outer.module, outer.plan, outer.symbol_prefix, outer.emitted,
                outer.functions, outer.entry_unit, block.emitter}),
        block_(block),
        launch_(launch),
        constant_offset_(constant_offset),
        shared_(block.shared.Allocate(kU8, launch.local_bytes)) {
    for (size_t i = 0; i < launch.callers_buffers.size(); ++i) {
      addresses_[launch.callers_buffers[i]] = block.operands[2 + i];
    }
    for (auto [id, offset] : launch.local_offsets) addresses_[id] = shared_ + offset;
  }

  void EmitTrip(const Step& step) {
    block_.ForOwnNumber(*step.trip_count, [&](Value number) {
      for (BufferId id : launch_.private_buffers) {
        int64_t vectors = CeilDiv(setup_.plan[id].size_bytes, kVectorBytes);
        addresses_[id] = emitter().StackArray(kU8, vectors * kVectorBytes);
      }
      addresses_[launch_.counter].As(kS32).Store(Cast(number, kS32));
      EmitSteps(step.blocks[0]);
    });
  }

  void Emit(Steps steps) {
    if (launch_.steps_per_launch == 0) return EmitSteps(steps);
    auto emit = [&](Steps plain) { EmitSteps(plain); };
    auto read = [&](BufferId id, ElementType type) { return ReadScalar(Address(id).As(type)); };
    EmitPausingSteps({block_, launch_.steps_per_launch, Arena() + SavedStateOffset(setup_.plan),
                      shared_, launch_.local_bytes, emit, read},
                     steps);
  }

 private:
  // Whether each thread runs the steps by itself.
  bool is_alone() const { return launch_.counter.valid(); }

  Pointer Arena() override { return block_.operands[0]; }
  Pointer ConstantAddress(int64_t number) override {
    return block_.operands[1] + constant_offset_(number);
  }

  Pointer Address(BufferId id) override {
    auto found = addresses_.find(id);
    if (found != addresses_.end()) return found->second;
    const Buffer& buffer = setup_.plan[id];
    return buffer.kind == Buffer::Kind::kArena ? Arena() + buffer.number
                                               : ConstantAddress(buffer.number);
  }

  void EmitCopy(const Step&, Pointer to, Pointer from, int64_t size_bytes) override {
    is_alone() ? emitter().CopyBytes(to, from, size_bytes) : block_.Copy(to, from, size_bytes);
  }

  // No thread may overwrite it before all have read it, or they would part ways.
  Value ReadScalar(Pointer address) override {
    Value value = address.Load();
    if (!is_alone()) Barrier(emitter());
    return value;
  }

  // Only the launch as a whole is timed.
  void EmitStep(const Step& step) override {
    if (is_alone() && step.trip_count && *step.trip_count <= kMaxUnrolledTrips &&
        std::ranges::all_of(step.blocks[1],
                            [](const Step& inner) { return inner.blocks.empty(); })) {
      for (int64_t trip = 0; trip < *step.trip_count; ++trip) EmitSteps(step.blocks[1]);
      return;
    }
    if (step.kind != Step::Kind::kKernel) return Device::EmitStep(step);
    const Kernel& kernel = setup_.module.kernels[step.number];
    ThreadBlock block{emitter(), block_.shared, {}, block_.thread};
    block.operands = Arrays(step.operands, kernel.body.operands);
    block.results = Arrays(step.results, kernel.body.results);
    const auto& schedule = std::get<Schedule>(kernel.schedule);
    is_alone() ? EmitGrid(block, kernel.body, schedule.grids[0])
               : EmitInOneBlock(block, kernel.body, schedule);
  }

  void EmitKernel(const Step& step, const CallSite&) override { EmitStep(step); }

  Pointers Arrays(const std::vector<BufferId>& ids, const std::vector<Shape>& shapes) {
    Pointers arrays;
    for (size_t i = 0; i < ids.size(); ++i)
      arrays.push_back(Address(ids[i]).As(shapes[i].type).Aligned(kVectorBytes));
    return arrays;
  }

  ThreadBlock& block_;
  const OneLaunch& launch_;
  absl::FunctionRef<int64_t(int64_t)> constant_offset_;
  Pointer shared_;
  std::map<BufferId, Pointer> addresses_;
};

}  // namespace

void EmitStepsInBlock(const DeviceSetup& setup, ThreadBlock& block, const Step& step,
                      absl::FunctionRef<int64_t(int64_t)> constant_offset) {
  BlockDevice device(setup, block, setup.module.launches[step.number], constant_offset);
  step.kind == Step::Kind::kThreads ? device.EmitTrip(step) : device.Emit(step.blocks[0]);
}

}  // namespace xjitc::gpu
