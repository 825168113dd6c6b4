#include "codegen/gpu/kernels/attention.h"

#include "codegen/gpu/kernels/tile_product.h"
#include "ir/rewrite/ops.h"

namespace xjitc::gpu {
namespace {

constexpr int kStages = 2;
constexpr int kKeyTiles = AttentionGrid::kKeys / 8;

// What a thread knows of the inner arrays at one line, or at one line and key. By array.
using Known = std::map<int64_t, Value>;

class AttentionEmitter : AttentionGrid {
 public:
  AttentionEmitter(ThreadBlock& block, const ChainBody& chain, const AttentionGrid& grid)
      : AttentionGrid(grid),
        block_(block),
        b_(block.emitter),
        chain_(chain),
        lane_(block.thread % kWarpThreads) {
    int64_t tiles = CeilDiv(rows(), kRows);
    batch_ = Cast(block.number / tiles, kIndexType);
    first_row_ = block.number % tiles * kRows;
    for (int half = 0; half < 2; ++half)
      rows_.push_back(first_row_ + WarpRow() + lane_ / 4 + 8 * half);
  }

  void Emit() {
    LoadQueries();
    for (size_t i = 0; i < between.size(); ++i) {
      if (between[i].AxesOfKind(Axis::Kind::kReduced) != 0) {
        Reduce(i);
      } else if (between[i].axis_count() == 2) {
        for (int half = 0; half < 2; ++half)
          Learn(i + 1, AtLine(i, half, lines_[half]), false, lines_[half]);
      }
    }
    WeighValues();
  }

 private:
  Value WarpRow() const { return block_.thread / kWarpThreads * 16; }

  // Rows and keys past the end repeat the last one, and are left out in the end.
  static Value Within(Value number, int64_t count, int tile) {
    return Cast(count % tile == 0 ? number : Min(number, count - 1), kIndexType);
  }
  Value Row(int half) const { return Within(rows_[half], rows(), kRows); }

  NestEvaluator Open(size_t link, const Nest& nest, const Known& known) const {
    auto pointers = [&](const Dims& arrays) {
      Pointers own;
      for (const ChainBody::Array& array : Pick(chain_.arrays, arrays)) {
        using enum ChainBody::Array::Kind;
        own.push_back(
            array.kind == kInner
                ? Pointer()
                : (array.kind == kOperand ? block_.operands : block_.results)[array.number]);
      }
      return own;
    };
    const Dims& operands = chain_.links[link].operands;
    NestEvaluator at(b_, nest, pointers(operands), pointers(chain_.links[link].results));
    for (NodeId id : nest.NodesOfKind(Node::Kind::kLoad)) {
      if (auto found = known.find(operands[nest[id].number]); found != known.end())
        at.Provide(id, found->second);
    }
    return at;
  }

  NestEvaluator AtBatch(bool is_output, const Known& known = {}) const {
    NestEvaluator at =
        is_output ? Open(between.size() + 1, output.nest, known) : Open(0, scores.nest, known);
    at.Bind(kBatch, batch_);
    return at;
  }

  NestEvaluator AtLine(size_t i, int half, const Known& known) const {
    NestEvaluator at = Open(i + 1, between[i], known);
    at.Bind(kBatch, batch_);
    at.Bind(kRow, Row(half));
    return at;
  }

  // Notes what the link would store: inside its reduction, or else outside.
  void Learn(size_t link, NestEvaluator at, bool inner, Known& known) const {
    for (const Store& store : at.nest().stores) {
      if (store.inner == inner)
        known[chain_.links[link].results[store.result]] = at.Get(store.value);
    }
  }

  void LoadQueries() {
    const Panel& panel = scores.left;
    block_.shared.Scope([&] {
      Pointer memory = block_.shared.Allocate(panel.type, panel.size());
      PanelTransfer(panel, block_, AtBatch(false), first_row_, b_.Constant(kU32, 0), memory)
          .Finish();
      CommitCopies(b_);
      AwaitCopies(b_, 0);
      Barrier(b_);
      for (int step = 0; step < panel.depth; step += 16)
        queries_.push_back(LeftFragments(panel, memory, lane_, WarpRow(), step));
      Barrier(b_);
    });
  }

  // One of the scores that a thread holds of a tile of keys.
  struct Score {
    int half = 0;
    Value key;
    Value exists;
    Known known;
  };

  // In the order of the lanes of the sums, after the first `count` links between the products.
  std::vector<Score> Scores(Value tile, Pointer memory, size_t count) const {
    std::vector<Score> all;
    for (int j = 0; j < kKeyTiles; ++j) {
      Value sums = b_.Constant(kF32, 0, 4);
      for (size_t i = 0; i < queries_.size(); i += 2) {
        Values b = RightFragments(scores.right, memory, lane_, b_.Constant(kU32, 8 * j),
                                  static_cast<int>(16 * i));
        sums = MultiplyFragments(scores.left.type, queries_[i], {b[0], b[1]}, sums);
        sums = MultiplyFragments(scores.left.type, queries_[i + 1], {b[2], b[3]}, sums);
      }
      for (int lane = 0; lane < 4; ++lane) {
        Value key = tile * kKeys + lane_ % 4 * 2 + (8 * j + lane % 2);
        Score score = {lane / 2, Within(key, keys(), kKeys),
                       keys() % kKeys == 0 ? b_.Constant(kPred, 1) : key < keys(),
                       lines_[lane / 2]};
        NestEvaluator at = AtBatch(false);
        at.Bind(kRow, Row(score.half));
        at.Bind(kColumn, score.key);
        at.Provide(scores.reduced, ExtractLane(sums, lane));
        Learn(0, at, false, score.known);
        for (size_t i = 0; i < count; ++i) {
          if (between[i].axis_count() > 2)
            Learn(i + 1, AtKey(i, score), between[i].axes[kColumn].kind == Axis::Kind::kReduced,
                  score.known);
        }
        all.push_back(std::move(score));
      }
    }
    return all;
  }

  NestEvaluator AtKey(size_t i, const Score& score) const {
    NestEvaluator at = AtLine(i, score.half, score.known);
    at.Bind(kColumn, score.key);
    return at;
  }

  void ForEachKeyTile(bool with_values,
                      absl::FunctionRef<void(Value tile, const Pointers& memory)> use) const {
    std::vector<const Panel*> panels = {&scores.right};
    if (with_values) panels.push_back(&output.right);
    Value zero = b_.Constant(kU32, 0);
    auto start = [&](size_t factor, Value tile, Pointer memory) {
      return factor == 0
                 ? PanelTransfer(scores.right, block_, AtBatch(false), tile * kKeys, zero, memory)
                 : PanelTransfer(output.right, block_, AtBatch(true), zero, tile * kKeys, memory);
    };
    ForEachPanel(block_, panels, kStages, zero, b_.Constant(kU32, CeilDiv(keys(), kKeys)), start,
                 use);
  }

  void Reduce(size_t i) {
    const Nest& nest = between[i];
    std::vector<NodeId> reduces = nest.NodesOfKind(Node::Kind::kReduce);
    std::map<std::pair<NodeId, int>, Variable> totals;  // By reduction and half.
    for (NodeId id : reduces) {
      Literal identity = CombinerIdentity(nest[id].opcode, nest[nest[id].inputs[0]].type);
      for (int half = 0; half < 2; ++half) totals[{id, half}] = Variable(b_.Constant(identity));
    }
    ForEachKeyTile(false, [&](Value tile, const Pointers& memory) {
      for (const Score& score : Scores(tile, memory[0], i)) {
        NestEvaluator at = AtKey(i, score);
        for (NodeId id : reduces) {
          const Variable& total = totals[{id, score.half}];
          total.Set(Select(score.exists, at.Accumulate(id, {total.Get()})[0], total.Get()));
        }
      }
    });
    for (int half = 0; half < 2; ++half) {
      NestEvaluator at = AtLine(i, half, lines_[half]);
      for (NodeId id : reduces) {
        Values total = {totals[{id, half}].Get()};
        for (int distance : {1, 2})
          total = at.Combine(id, total, {WarpShuffle(total[0], Partner::kXor, distance)});
        at.ProvideReduced(id, at.Combine(id, at.Initial(id), total));
      }
      Learn(i + 1, at, false, lines_[half]);
    }
  }

  // The left factor of the second product, as the 16 bits of a word.
  Value Weight(const Score& score) const {
    NestEvaluator at = AtBatch(true, score.known);
    at.Bind(kRow, Row(score.half));
    at.Bind(kTerm, score.key);
    return Select(score.exists,
                  Cast(Bitcast(GetAs(at, output.left.node, output.left.type), kU16), kU32), 0);
  }

  void WeighValues() const {
    std::vector<Variable> sums;
    for (int64_t j = 0; j < CeilDiv(output.right.across.size(), 8); ++j)
      sums.emplace_back(b_.Constant(kF32, 0, 4));
    ForEachKeyTile(true, [&](Value tile, const Pointers& memory) {
      std::vector<Score> all = Scores(tile, memory[0], between.size());
      Values a[2];
      for (size_t i = 0; i < all.size(); i += 2) {
        Value low = Weight(all[i]);
        a[i / 8].push_back(low | Weight(all[i + 1]) << 16);
      }
      for (size_t j = 0; j < sums.size(); ++j) {
        Values b = RightFragments(output.right, memory[1], lane_, b_.Constant(kU32, 8 * j), 0);
        sums[j].Set(MultiplyFragments(output.left.type, a[0], {b[0], b[1]}, sums[j].Get()));
        sums[j].Set(MultiplyFragments(output.left.type, a[1], {b[2], b[3]}, sums[j].Get()));
      }
    });
    int lanes = output.epilogue_lanes;
    for (size_t j = 0; j < sums.size(); ++j) {
      for (int lane = 0; lane < 4; lane += lanes) {
        Value column = lane_ % 4 * 2 + (8 * j + lane % 2);
        Value is_row = rows_[lane / 2] < rows();
        b_.If(is_row & (column < output.right.across.size()), [&] {
          NestEvaluator at = AtBatch(true, lines_[lane / 2]);
          at.Bind(kRow, Row(lane / 2));
          BindSweep(output.right.across, at, column / lanes, lanes);
          at.Provide(output.reduced, ExtractLanes(sums[j].Get(), lane, lanes));
          at.StoreAll(/*inner=*/false);
        });
      }
    }
  }

  ThreadBlock& block_;
  Emitter& b_;
  const ChainBody& chain_;
  Value lane_;
  Value batch_;
  Value first_row_;
  Values rows_;                  // A thread has a row in each half of its warp's.
  Known lines_[2];               // Of those.
  std::vector<Values> queries_;  // Fragments, 16 steps at a time.
};

}  // namespace

void EmitAttention(ThreadBlock& block, const ChainBody& chain, const AttentionGrid& grid) {
  AttentionEmitter(block, chain, grid).Emit();
}

}  // namespace xjitc::gpu
