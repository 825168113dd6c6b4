#include "codegen/gpu/emit_grid.h"

#include "codegen/cpu/loops.h"
#include "codegen/gpu/kernels/attention.h"
#include "codegen/gpu/kernels/contraction.h"
#include "codegen/gpu/kernels/fft.h"
#include "codegen/gpu/kernels/map.h"
#include "codegen/gpu/kernels/radix_sort.h"
#include "codegen/gpu/kernels/reduce.h"
#include "codegen/gpu/kernels/scan.h"
#include "codegen/gpu/kernels/scatter.h"
#include "codegen/gpu/kernels/sort.h"
#include "ir/support/overloaded.h"

namespace xjitc::gpu {
namespace {

// `first` is the number of the first grid's first block.
void EmitOneOf(ThreadBlock& block, const Body& body, std::span<const Grid> grids, int64_t first) {
  if (grids.size() == 1) {
    ThreadBlock part = block;
    part.number =
        grids[0].block_count == 1 ? block.emitter.Constant(kU32, 0) : block.number - first;
    block.shared.Scope([&] { EmitGrid(part, body, grids[0]); });
    return;
  }
  size_t half = grids.size() / 2;
  int64_t middle = first;
  for (const Grid& grid : grids.first(half)) middle += grid.block_count;
  block.emitter.If(
      block.number < middle, [&] { EmitOneOf(block, body, grids.first(half), first); },
      [&] { EmitOneOf(block, body, grids.subspan(half), middle); });
}

void EmitInThread(const ThreadBlock& block, const ThreadGrid& thread) {
  Emitter& b = block.emitter;
  auto scratch = [&](ElementType type, int64_t count) { return b.StackArray(type, count); };
  SerialKernel serial({b, b.Index(0), block.operands, block.results, {}, scratch});
  for (const Loops& loops : thread.pieces) EmitLoops(serial, loops);
}

void EmitChainTile(ThreadBlock& block, const Body& body, const ChainGrid& grid) {
  using Kind = ChainBody::Array::Kind;
  const auto& chain = std::get<ChainBody>(body.work);
  Value tile = Cast(block.number, kIndexType);
  auto locate = [&](const ChainBody::Array& array, int64_t home) {
    if (array.kind == Kind::kOperand) return block.operands[array.number];
    if (array.kind == Kind::kResult) return block.results[array.number];
    if (home != ChainGrid::kShared) return block.temporaries[home];
    // The nests address whole arrays, so the pointer is moved back by the tiles before this one.
    // Their addresses move it forward by as much, which restores its alignment.
    int64_t size = array.shape.element_count() / grid.tiles;
    Pointer own = block.shared.Allocate(array.shape.type, size);
    return (own + tile * -size).Aligned(kVectorBytes);
  };
  Pointers arrays;
  for (size_t i = 0; i < chain.arrays.size(); ++i)
    arrays.push_back(locate(chain.arrays[i], grid.homes[i]));
  for (size_t i = 0; i < chain.links.size(); ++i) {
    const ChainBody::Link& link = chain.links[i];
    EmitInOneBlock({block.emitter,
                    block.shared,
                    {},
                    block.thread,
                    {},
                    tile,
                    Pick(arrays, link.operands),
                    Pick(arrays, link.results)},
                   body, grid.links[i]);
  }
}

}  // namespace

void EmitGrid(ThreadBlock& block, const Body& body, const Grid& grid) {
  Switch(
      grid.work, [&](const SideBySide& all) { EmitOneOf(block, body, all.grids, 0); },
      [&](const MapGrid& map) { EmitMap(block, map); },
      [&](const TransposeGrid& turn) { EmitTranspose(block, turn); },
      [&](const ReduceGrid& reduce) { EmitReduce(block, reduce); },
      [&](const ProductGrid& product) { EmitProduct(block, product); },
      [&](const EpilogueGrid& epilogue) { EmitEpilogue(block, epilogue); },
      [&](const ScatterGrid& scatter) { EmitScatter(block, scatter); },
      [&](const ChainGrid& chain) { EmitChainTile(block, body, chain); },
      [&](const ScanGrid& scan) { EmitScan(block, std::get<ScanBody>(body.work), scan); },
      [&](const SortGrid& sort) { EmitSort(block, body, sort); },
      [&](const ExchangeGrid& exchange) { EmitExchanges(block, body, exchange); },
      [&](const RadixGrid& radix) { EmitRadixStage(block, body, radix); },
      [&](const AttentionGrid& attention) {
        EmitAttention(block, std::get<ChainBody>(body.work), attention);
      },
      [&](const ThreadGrid& thread) { EmitInThread(block, thread); },
      [&](const FftGrid& fft) { EmitFft(block, std::get<FftBody>(body.work), fft); });
}

void EmitInOneBlock(ThreadBlock block, const Body& body, const Schedule& schedule) {
  Emitter& b = block.emitter;
  SharedMemory& shared = block.shared;
  shared.Scope([&] {
    for (const Shape& shape : schedule.temporaries) {
      block.temporaries.push_back(shared.Allocate(shape.type, shape.element_count()));
    }
    for (auto [number, argument] : schedule.launches) {
      const Grid& grid = schedule.grids[number];
      block.argument = b.Constant(kU64, argument);
      b.For(b.Constant(kU32, grid.block_count), [&](Value block_number) {
        block.number = block_number;
        shared.Scope([&] { EmitGrid(block, body, grid); });
        // It also keeps LLVM from hoisting one thread's load out of this loop, where all would run
        // it.
        Barrier(b);
      });
    }
  });
}

}  // namespace xjitc::gpu
