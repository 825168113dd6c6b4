#include "codegen/gpu/kernels/chain.h"

#include <map>

#include "codegen/gpu/kernels/reduce.h"
#include "codegen/gpu/one_block.h"
#include "codegen/gpu/plan_kernel.h"
#include "passes/fusion/tiling.h"
#include "passes/kernel.h"
#include "passes/nest/make_nest.h"
#include "passes/nest/reshape_nest.h"

namespace xjitc::gpu {
namespace {

// Where one of the chain's arrays lies.
struct Home {
  enum class Kind : uint8_t { kOperand, kResult, kTemporary, kShared };

  Kind kind = Kind::kOperand;
  int64_t number = 0;  // In shared memory, the elements of a tile.
  ElementType type = kU8;
};

struct Link {
  KernelPlan plan;
  std::vector<ChainArray> operands;
  std::vector<ChainArray> results;
};

Pointer Locate(const Home& home, ThreadBlock& block, Value tile) {
  if (home.kind == Home::Kind::kOperand) return block.operands[home.number];
  if (home.kind == Home::Kind::kResult) return block.results[home.number];
  if (home.kind == Home::Kind::kTemporary) return block.temporaries[home.number];
  // The nests address whole arrays, so the pointer is moved back by the tiles before this one.
  // Their addresses move it forward by as much, which restores its alignment.
  Pointer own = block.shared.Allocate(home.type, home.number);
  return (own + tile * -home.number).Aligned(kVectorBytes);
}

void EmitTile(ThreadBlock& block, const std::map<ChainArray, Home>& homes,
              const std::vector<Link>& links) {
  Value tile = Cast(block.number, kIndexType);
  std::map<ChainArray, Pointer> arrays;
  for (const auto& [array, home] : homes) arrays[array] = Locate(home, block, tile);
  for (const Link& link : links) {
    ThreadBlock inner{block.emitter, block.shared, {}, block.thread, {}, tile};
    for (ChainArray array : link.operands) inner.operands.push_back(arrays.at(array));
    for (ChainArray array : link.results) inner.results.push_back(arrays.at(array));
    EmitInOneBlock(link.plan, inner);
  }
}

}  // namespace

KernelPlan PlanChain(const Module& module, const Computation& chain, int64_t tiles,
                     const Machine& machine) {
  std::map<ChainArray, Home> homes;
  std::vector<InstId> parameters = chain.Parameters();
  for (int64_t i = 0; i < std::ssize(parameters); ++i) {
    homes[{parameters[i], 0}] = {Home::Kind::kOperand, i};
  }
  std::vector<InstId> results = ResultsOf(chain);
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    homes[ArrayOf(chain, results[i])] = {Home::Kind::kResult, i};
  }
  KernelPlan plan;
  int64_t room = machine.shared_bytes() - kMaxReduceSharedBytes;
  auto find_home = [&](const Shape& shape) -> Home {
    int64_t tile_bytes = RoundUp(shape.size_bytes() / tiles, kVectorBytes);
    if (tile_bytes > room) {
      return {Home::Kind::kTemporary, plan.AddTemporary(shape.type, shape.element_count())};
    }
    room -= tile_bytes;
    return {Home::Kind::kShared, shape.element_count() / tiles, shape.type};
  };
  std::vector<Link> links;
  for (InstId id : chain.ids()) {
    const Instruction& op = chain[id];
    if (op.opcode != kFusion) continue;
    Nest whole = Normalize(MakeNest(module, module[op.as<FusionAttrs>().calls]));
    Link& link = links.emplace_back();
    link.plan = PlanNest(Tile(whole, tiles).value(), OneBlockOf(machine));
    for (InstId operand : op.operands) link.operands.push_back(ArrayOf(chain, operand));
    for (const Shape& shape : op.shape.Leaves()) {
      ChainArray array = link.results.emplace_back(id, std::ssize(link.results));
      if (!homes.contains(array)) homes[array] = find_home(shape);
    }
  }
  plan.Add({"rows", tiles, [=](ThreadBlock& block) { EmitTile(block, homes, links); }});
  return plan;
}

}  // namespace xjitc::gpu
