#include "codegen/gpu/kernels/contraction.h"

#include <algorithm>

#include "codegen/gpu/kernels/library_call.h"
#include "codegen/gpu/kernels/tile_product.h"

namespace xjitc::gpu {
namespace {

constexpr int kMaxSlabRows = 64;            // So many rows of a tile fit in shared memory.
constexpr int64_t kMaxSerialSteps = 16384;  // Bounds the error of a sum.
constexpr int64_t kMinStepsPerSplit = 256;

class ContractionKernel {
 public:
  ContractionKernel(const Nest& nest, const Contraction& match, const Machine& machine)
      : nest_(nest),
        reduced_(match.reduced),
        type_(nest[match.reduced].type),
        batch_(nest, match.batch),
        left_(MakePanel(match, match.left, match.rows, LoadAxis(match.left))),
        right_(MakePanel(match, match.right, match.columns,
                         ContiguousAxis(nest, nest.stores[0].address))) {
    std::optional<ElementType> narrow = NarrowTypeOf(nest, match.left);
    uses_tensor_cores_ = narrow && narrow == NarrowTypeOf(nest, match.right) &&
                         HasTensorCores(*narrow, machine.architecture);
    int64_t wanted_blocks = machine.threads / 1024;
    ChooseWidths(wanted_blocks);
    for (Panel* panel : {&left_, &right_}) {
      panel->type = uses_tensor_cores_ ? *narrow : type_;
      panel->depth = uses_tensor_cores_ ? kTensorDepthBytes / ByteWidth(*narrow) : 16;
      panel->FollowLoads(LoadAxis(panel->node));
      // `ldmatrix` can transpose pairs of bytes only.
      panel->lies_along = uses_tensor_cores_ && (panel->fetches_along || *narrow == kS8);
    }
    int64_t panels = PanelCount();
    int64_t splits =
        std::min(CeilDiv(wanted_blocks, TileCount()), left_.along.size() / kMinStepsPerSplit);
    splits = std::max(splits, CeilDiv(left_.along.size(), kMaxSerialSteps));
    panels_per_split_ = CeilDiv(panels, splits);
  }

  KernelPlan Plan(const Contraction& match) const {
    KernelPlan plan;
    plan.Add({uses_tensor_cores_ ? "mma" : "matmul", TileCount() * SplitCount(),
              [*this](ThreadBlock& block) { Emit(block); }});
    plan.library_call = MatchLibraryCall(nest_, match);
    bool library_needs_epilogue = plan.library_call && plan.library_call->epilogue;
    if (SplitCount() > 1 || library_needs_epilogue) {
      plan.AddTemporary(type_, SplitCount() * SumCount());
    }
    if (SplitCount() > 1) plan.Add(Epilogue(SplitCount()));
    if (library_needs_epilogue) plan.library_call->epilogue = Epilogue(1);
    return plan;
  }

 private:
  std::optional<int> LoadAxis(NodeId factor) const {
    return ContiguousAxisOfLoads(nest_, {factor});
  }

  // Both panels must number the steps of the sum alike.
  Panel MakePanel(const Contraction& match, NodeId node, AxisSet axes,
                  std::optional<int> fastest) const {
    AxisSet reduced = nest_.AxesOfKind(Axis::Kind::kReduced);
    std::optional<int> step_axis = LoadAxis(match.left);
    if (!step_axis || !(reduced & AxisBit(*step_axis))) step_axis = LoadAxis(match.right);
    return {node, Sweep(nest_, axes, fastest), Sweep(nest_, reduced, step_axis)};
  }

  // The largest tile that wastes little, and leaves enough blocks.
  void ChooseWidths(int64_t wanted_blocks) {
    int narrowest = uses_tensor_cores_ ? 32 : 16;
    for (Panel* panel : {&left_, &right_}) {
      int64_t size = panel->across.size();
      panel->width = ByteWidth(type_) == 8 ? 64 : 128;
      while (panel->width > narrowest &&
             3 * RoundUp(size, panel->width) > 4 * RoundUp(size, panel->width / 2)) {
        panel->width /= 2;
      }
    }
    // Below 64, a tile reads so much for its arithmetic that splitting the sum is the better way.
    int64_t most_splits = std::max<int64_t>(left_.along.size() / kMinStepsPerSplit, 1);
    while (TileCount() < wanted_blocks) {
      Panel& wider = left_.width >= right_.width ? left_ : right_;
      if (wider.width <= 32 || (wider.width == 64 && TileCount() * most_splits >= wanted_blocks)) {
        break;
      }
      wider.width /= 2;
    }
  }

  static int64_t TilesOf(const Panel& panel) { return CeilDiv(panel.across.size(), panel.width); }
  int64_t TileCount() const { return batch_.size() * TilesOf(left_) * TilesOf(right_); }
  int64_t PanelCount() const { return CeilDiv(left_.along.size(), left_.depth); }
  int64_t SplitCount() const { return CeilDiv(PanelCount(), panels_per_split_); }
  int64_t SumCount() const { return batch_.size() * left_.across.size() * right_.across.size(); }
  int EpilogueLanes() const {
    return right_.across.FitLanes(kVectorBytes / std::max(ByteWidth(type_), 4));
  }

  // Where a block works.
  struct Tile {
    Value split;
    Value batch;
    Value first_row;
    Value first_column;
  };

  void Emit(ThreadBlock& block) const {
    ElementType type = CounterType(std::max(SumCount(), left_.along.size()));
    Value number = Cast(block.number, type);
    Value tile_row = number / TilesOf(right_);
    Tile tile{.split = number / TileCount(),
              .batch = tile_row / TilesOf(left_) % batch_.size(),
              .first_row = tile_row % TilesOf(left_) * left_.width,
              .first_column = number % TilesOf(right_) * right_.width};
    NestEvaluator at = block.Evaluator(nest_);
    batch_.Bind(at, tile.batch);
    std::unique_ptr<TileProduct> product = uses_tensor_cores_
                                               ? TensorCoreProduct(block, left_, right_)
                                               : MultiplyAddProduct(block, left_, right_);
    block.shared.Scope([&] { MultiplyPanels(block, at, tile, *product); });
    Finish(block, at, tile, product->Runs());
  }

  // Each panel has two buffers, so one barrier a round keeps writers apart from readers.
  void MultiplyPanels(ThreadBlock& block, const NestEvaluator& at, const Tile& tile,
                      TileProduct& product) const {
    Emitter& b = block.emitter;
    Pointer lefts = block.shared.Allocate(left_.type, 2 * left_.size());
    Pointer rights = block.shared.Allocate(right_.type, 2 * right_.size());
    Value first =
        SplitCount() == 1 ? b.Constant(tile.split.type(), 0) : tile.split * panels_per_split_;
    Value end = Min(first + panels_per_split_, PanelCount());
    auto buffer = [&](Pointer both, const Panel& panel, Value number) {
      return (both + number % 2 * panel.size()).Aligned(kVectorBytes);
    };
    // Round i fetches panels i while it multiplies the ones before.
    b.For(first, end + 1, 1, [&](Value round) {
      std::vector<Variable> shares[2];
      const Panel* panels[] = {&left_, &right_};
      const Value first_rows[] = {tile.first_row, tile.first_column};
      b.If(round < end, [&] {
        for (int side = 0; side < 2; ++side) {
          for (Value vector :
               panels[side]->Fetch(block, at, first_rows[side], round * left_.depth)) {
            shares[side].emplace_back(vector);
          }
        }
      });
      b.If(round > first, [&] {
        Pointer left = buffer(lefts, left_, round - 1);
        product.Add(left, buffer(rights, right_, round - 1));
      });
      b.If(round < end, [&] {
        for (int side = 0; side < 2; ++side) {
          Values share;
          for (const Variable& vector : shares[side]) share.push_back(vector.Get());
          panels[side]->Stash(block, share,
                              buffer(side == 0 ? lefts : rights, *panels[side], round));
        }
      });
      Barrier(b);
    });
  }

  void Finish(ThreadBlock& block, const NestEvaluator& at, const Tile& tile,
              const std::vector<TileProduct::Run>& runs) const {
    Emitter& b = block.emitter;
    int slab_rows = std::min(left_.width, kMaxSlabRows);
    int pitch = right_.width + 8;
    int lanes = EpilogueLanes();
    Pointer slab = block.shared.Allocate(type_, slab_rows * pitch);
    b.For(b.Constant(kU32, left_.width / slab_rows), [&](Value slab_number) {
      for (const auto& [row, column, sums] : runs) {
        VectorAt(slab, row % slab_rows * pitch + column, sums.lanes())
            .Store(sums, slab_rows == left_.width ? Value() : Eq(row / slab_rows, slab_number));
      }
      Barrier(b);
      block.ForEach(slab_rows * right_.width / lanes, [&](Value i) {
        Value slab_row = i / (right_.width / lanes);
        Value slab_column = i % (right_.width / lanes) * lanes;
        Value row =
            tile.first_row + Cast(slab_number * slab_rows + slab_row, tile.first_row.type());
        Value column = tile.first_column + Cast(slab_column, row.type());
        Value is_row = row < left_.across.size();
        b.If(is_row & (column < right_.across.size()), [&] {
          Value sums = VectorAt(slab, slab_row * pitch + slab_column, lanes).Load(lanes);
          if (SplitCount() == 1) return StoreResults(at, row, column / lanes, sums);
          Value line = tile.batch * left_.across.size() + row;
          PartAt(block, tile.split, line * right_.across.size() + column).Store(sums);
        });
      });
      if (slab_rows < left_.width) Barrier(b);
    });
  }

  void StoreResults(NestEvaluator at, Value row, Value column_vector, Value sums) const {
    left_.across.Bind(at, row);
    right_.across.Bind(at, column_vector, sums.lanes());
    at.Provide(reduced_, sums);
    at.StoreAll(/*inner=*/false);
  }

  // The temporary holds [split][batch][row][column].
  Pointer PartAt(const ThreadBlock& block, Value split, Value sum) const {
    Value first = Cast(split, kIndexType) * SumCount();
    return VectorAt(block.temporaries[0], first + Cast(sum, kIndexType), EpilogueLanes());
  }

  // Adds up the temporary's parts, and does the rest of the nest.
  Grid Epilogue(int64_t splits) const {
    int lanes = EpilogueLanes();
    return ThreadPerNumber(
        "epilogue", SumCount() / lanes, [=, *this](ThreadBlock& block, Value number) {
          Variable sums(block.emitter.Constant(type_, 0, lanes));
          block.emitter.For(splits, [&](Value split) {
            Value part = PartAt(block, split, Cast(number, kIndexType) * lanes).Load(lanes);
            sums.Set(sums.Get() + part);
          });
          int64_t vectors_per_row = right_.across.size() / lanes;
          Value line = number / vectors_per_row;
          NestEvaluator at = block.Evaluator(nest_);
          batch_.Bind(at, line / left_.across.size());
          Value row = line % left_.across.size();
          Value column_vector = number % vectors_per_row;
          StoreResults(at, row, column_vector, sums.Get());
        });
  }

  Nest nest_;
  NodeId reduced_;
  ElementType type_;
  Sweep batch_;
  Panel left_;
  Panel right_;
  bool uses_tensor_cores_ = false;
  int64_t panels_per_split_ = 1;
};

}  // namespace

KernelPlan PlanContraction(const Nest& nest, const Contraction& contraction,
                           const Machine& machine) {
  return ContractionKernel(nest, contraction, machine).Plan(contraction);
}

}  // namespace xjitc::gpu
