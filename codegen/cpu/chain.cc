#include "codegen/cpu/chain.h"

#include <algorithm>
#include <map>

#include "codegen/cpu/emit_kernel.h"
#include "codegen/cpu/loop_walker.h"
#include "passes/fusion/tiling.h"
#include "passes/kernel.h"
#include "passes/memory/in_place.h"
#include "passes/nest/cost.h"
#include "passes/nest/reshape_nest.h"

namespace xjitc {
namespace {

class TileEmitter {
 public:
  TileEmitter(const CpuKernel& kernel, CpuTask& task, int64_t tiles)
      : module_(kernel.module()),
        target_(kernel.target()),
        chain_(kernel.computation()),
        task_(task),
        tiles_(tiles) {
    std::vector<InstId> parameters = chain_.Parameters();
    for (size_t i = 0; i < parameters.size(); ++i) arrays_[{parameters[i], 0}] = task.operands[i];
    std::vector<InstId> results = ResultsOf(chain_);
    for (size_t i = 0; i < results.size(); ++i)
      arrays_[ArrayOf(chain_, results[i])] = task.results[i];
    for (InstId id : chain_.ids()) {
      if (chain_[id].opcode != kFusion) continue;
      for (InstId operand : chain_[id].operands) last_readers_[ArrayOf(chain_, operand)] = id;
    }
  }

  void Emit(InstId id, NestPlan plan, bool prefetches) {
    const Instruction& op = chain_[id];
    const Computation& kernel = module_[op.as<FusionAttrs>().calls];
    CpuTask own = task_;
    own.operands.clear();
    own.results.clear();
    own.temporaries.clear();
    for (InstId operand : op.operands) own.operands.push_back(arrays_.at(ArrayOf(chain_, operand)));
    for (const Shape& shape : op.shape.Leaves()) {
      ChainArray array{id, std::ssize(own.results)};
      if (!arrays_.contains(array)) Allocate(array, shape);
      own.results.push_back(arrays_[array]);
    }
    for (LoopSchedule& loops : plan.loops) loops.prefetches.clear();
    if (prefetches) PrefetchNextTile(plan, own);
    SerialKernel serial(module_, kernel, std::move(own), false);
    EmitPlan(serial, plan);
    for (Slot& slot : slots_) slot.is_free = slot.is_free || last_readers_[slot.array] <= id;
  }

 private:
  struct Slot {
    Pointer memory;
    int64_t size_bytes = 0;
    ChainArray array;
    bool is_free = false;
  };

  // While the slowest kernel computes, memory can deliver the next tile of each of the chain's
  // operands and results that is as large as an array that this kernel runs along.
  void PrefetchNextTile(NestPlan& plan, CpuTask& own) const {
    const Nest& nest = plan.pieces[0];
    LoopSchedule& loops = plan.loops[0];
    int64_t points = nest.PointCount(nest.LoopAxes());
    auto is_dense = [&](NodeId id) {
      return nest[id].kind == Node::Kind::kLoad && nest.Stride(nest[id].index, 0) == points &&
             loops.vector_axis >= 0 && nest.Stride(nest[id].index, loops.vector_axis) == 1;
    };
    auto load = std::ranges::find_if(nest.order, is_dense);
    if (load == nest.order.end() || loops.tile_axis >= 0) return;
    auto consider = [&](InstId id, Pointer array) {
      const Shape& shape = chain_[id].shape;
      if (shape.element_count() != points * tiles_ || shape.size_bytes() <= 2 * target_.l2_bytes)
        return;
      loops.prefetches.push_back({false, std::ssize(own.operands), nest[*load].index + points});
      own.operands.push_back(array);
    };
    for (InstId id : chain_.Parameters()) consider(id, arrays_.at({id, 0}));
    for (InstId id : ResultsOf(chain_)) consider(id, arrays_.at(ArrayOf(chain_, id)));
  }

  // Whether `result` can be written over `array` while its kernel reads that for the last time.
  bool CanOverwrite(ChainArray result, ChainArray array) {
    const Instruction& op = chain_[result.first];
    if (last_readers_[array] != result.first) return false;
    std::set<Overwrite> safe = SafeOverwrites(module_, module_[op.as<FusionAttrs>().calls]);
    for (int64_t i = 0; i < std::ssize(op.operands); ++i) {
      if (ArrayOf(chain_, op.operands[i]) == array && !safe.contains({result.second, i}))
        return false;
    }
    return true;
  }

  // The nests address whole arrays, so the pointer is moved back by the tiles before this one.
  void Allocate(ChainArray array, const Shape& shape) {
    int64_t size_bytes = shape.size_bytes() / tiles_;
    auto slot = std::ranges::find_if(slots_, [&](const Slot& other) {
      return other.size_bytes == size_bytes && (other.is_free || CanOverwrite(array, other.array));
    });
    if (slot == slots_.end())
      slot = slots_.insert(slot, {task_.scratch(kU8, size_bytes), size_bytes});
    slot->array = array;
    slot->is_free = false;
    arrays_[array] = (slot->memory + task_.tile * -size_bytes).As(shape.type);
  }

  const Module& module_;
  const CpuTarget& target_;
  const Computation& chain_;
  CpuTask& task_;
  int64_t tiles_;
  std::map<ChainArray, Pointer> arrays_;
  std::map<ChainArray, InstId> last_readers_;
  std::vector<Slot> slots_;
};

}  // namespace

void EmitChain(CpuKernel& kernel, int64_t tiles) {
  const Computation& chain = kernel.computation();
  std::map<InstId, NestPlan> plans;
  double cycles = 0;
  for (InstId id : chain.ids()) {
    if (chain[id].opcode != kFusion) continue;
    Nest whole = ChainedNest(kernel.module(), kernel.module()[chain[id].as<FusionAttrs>().calls]);
    plans[id] = PlanNest(*Tile(whole, tiles), kernel.target(), false, *ReadKernelConfig(chain[id]));
    cycles += plans[id].cycles * static_cast<double>(tiles);
  }
  const NestPlan& slowest = std::ranges::max_element(plans, {}, [](const auto& entry) {
                              return TotalCost(entry.second.pieces[0]);
                            })->second;
  AddSpreadStep(kernel, tiles, cycles, [&](CpuTask& task, Value tile) {
    task.tile = tile;
    TileEmitter emitter(kernel, task, tiles);
    for (const auto& [id, plan] : plans)
      emitter.Emit(id, plan, &plan == &slowest && !plan.contraction);
  });
}

}  // namespace xjitc
