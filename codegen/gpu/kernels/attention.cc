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
    for (size_t i = 0; i < links.size(); ++i) {
      const auto* nest = std::get_if<Nest>(&links[i]);
      if (nest == nullptr) {
        LoadQueries(i);
      } else if (nest->AxesOfKind(Axis::Kind::kReduced) != 0) {
        Reduce(i);
      } else if (nest->axis_count() == 2) {
        for (int half = 0; half < 2; ++half) FinishLine(i, AtLine(i, half, lines_[half]), half);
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

  const ProductGrid& ProductOf(size_t link) const {
    return link == links.size() ? output : std::get<ProductGrid>(links[link]);
  }
  const Nest& NestOf(size_t link) const {
    const Nest* nest = link < links.size() ? std::get_if<Nest>(&links[link]) : nullptr;
    return nest != nullptr ? *nest : ProductOf(link).nest;
  }

  // Null for an inner array.
  Pointers Addresses(const Dims& arrays) const {
    using enum ChainBody::Array::Kind;
    Pointers own;
    for (const ChainBody::Array& array : Pick(chain_.arrays, arrays)) {
      const Pointers& all = array.kind == kOperand ? block_.operands : block_.results;
      own.push_back(array.kind == kInner ? Pointer() : all[array.number]);
    }
    return own;
  }

  NestEvaluator AtBatch(size_t link, const Known& known = {}) const {
    const Nest& nest = NestOf(link);
    const Dims& operands = chain_.links[link].operands;
    NestEvaluator at(b_, nest, Addresses(operands), Addresses(chain_.links[link].results));
    for (NodeId id : nest.NodesOfKind(Node::Kind::kLoad)) {
      if (auto found = known.find(operands[nest[id].number]); found != known.end())
        at.Provide(id, found->second);
    }
    at.Bind(kBatch, batch_);
    return at;
  }

  NestEvaluator AtLine(size_t link, int half, const Known& known) const {
    NestEvaluator at = AtBatch(link, known);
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

  // Notes what the link gives for a line, and stores what is a result of the chain.
  void FinishLine(size_t link, NestEvaluator at, int half) {
    Learn(link, at, false, lines_[half]);
    const Dims& results = chain_.links[link].results;
    for (const Store& store : at.nest().stores) {
      int64_t array = results[store.result];
      if (chain_.arrays[array].kind != ChainBody::Array::Kind::kResult) continue;
      Value leads = Eq(lane_ % 4, 0);
      Value is_wanted = leads & (rows_[half] < rows());
      (Addresses({array})[0] + at.Offset(store.address)).Store(lines_[half][array], is_wanted);
    }
  }

  void LoadQueries(size_t link) {
    const Panel& panel = ProductOf(link).left;
    block_.shared.Scope([&] {
      Pointer memory = AllocatePanels(block_, panel, 1);
      PanelTransfer(panel, block_, AtBatch(link), first_row_, b_.Constant(kU32, 0), memory)
          .Finish();
      CommitCopies(b_);
      AwaitCopies(b_, 0);
      Barrier(b_);
      for (int step = 0; step < panel.depth; step += 16)
        queries_[link].push_back(LeftFragments(panel, memory, lane_, WarpRow(), step));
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

  // Of the link's product for the 8 keys from `first` on, which `memory` has.
  Value Multiply(size_t link, Pointer memory, int first) const {
    const Panel& panel = ProductOf(link).right;
    const std::vector<Values>& queries = queries_.at(link);
    Value sums = b_.Constant(kF32, 0, 4);
    for (size_t i = 0; i < queries.size(); i += 2) {
      Values b =
          RightFragments(panel, memory, lane_, b_.Constant(kU32, first), static_cast<int>(16 * i));
      sums = MultiplyFragments(panel.type, queries[i], {b[0], b[1]}, sums);
      sums = MultiplyFragments(panel.type, queries[i + 1], {b[2], b[3]}, sums);
    }
    return sums;
  }

  // In the order of the lanes of the sums, after the first `count` links.
  std::vector<Score> Scores(Value tile, const Pointers& memory, size_t count) const {
    std::vector<Score> all;
    for (int j = 0; j < kKeyTiles; ++j) {
      std::map<size_t, Value> sums;
      for (size_t link : std::views::keys(queries_)) {
        Pointer keys = memory[sums.size()];
        sums[link] = Multiply(link, keys, 8 * j);
      }
      for (int lane = 0; lane < 4; ++lane) {
        Value key = tile * kKeys + lane_ % 4 * 2 + (8 * j + lane % 2);
        Score score = {lane / 2, Within(key, keys(), kKeys),
                       keys() % kKeys == 0 ? b_.Constant(kPred, 1) : key < keys(),
                       lines_[lane / 2]};
        for (size_t i = 0; i < count; ++i) {
          if (NestOf(i).axis_count() == 2) continue;
          NestEvaluator at = AtKey(i, score);
          if (sums.contains(i)) at.Provide(ProductOf(i).reduced, ExtractLane(sums[i], lane));
          Learn(i, at, NestOf(i).axes[kColumn].kind == Axis::Kind::kReduced, score.known);
        }
        all.push_back(std::move(score));
      }
    }
    return all;
  }

  NestEvaluator AtKey(size_t link, const Score& score) const {
    NestEvaluator at = AtLine(link, score.half, score.known);
    at.Bind(link == links.size() ? kTerm : kColumn, score.key);
    return at;
  }

  // `memory` has the keys of each product so far, and then perhaps the values.
  void ForEachKeyTile(bool with_values,
                      absl::FunctionRef<void(Value tile, const Pointers& memory)> use) const {
    std::vector<size_t> products;
    for (size_t link : std::views::keys(queries_)) products.push_back(link);
    if (with_values) products.push_back(links.size());
    std::vector<const Panel*> panels;
    for (size_t link : products) panels.push_back(&ProductOf(link).right);
    Value zero = b_.Constant(kU32, 0);
    auto start = [&](size_t i, Value tile, Pointer memory) {
      Value key = tile * kKeys;
      bool sums_keys = products[i] == links.size();
      return PanelTransfer(*panels[i], block_, AtBatch(products[i]), sums_keys ? zero : key,
                           sums_keys ? key : zero, memory);
    };
    ForEachPanel(block_, panels, kStages, zero, b_.Constant(kU32, CeilDiv(keys(), kKeys)), start,
                 use);
  }

  void Reduce(size_t link) {
    const Nest& nest = NestOf(link);
    std::vector<NodeId> reduces = nest.NodesOfKind(Node::Kind::kReduce);
    std::map<std::pair<NodeId, int>, Variable> totals;  // By reduction and half.
    for (NodeId id : reduces) {
      Literal identity = CombinerIdentity(nest[id].opcode, nest[nest[id].inputs[0]].type);
      for (int half = 0; half < 2; ++half) totals[{id, half}] = Variable(b_.Constant(identity));
    }
    ForEachKeyTile(false, [&](Value tile, const Pointers& memory) {
      for (const Score& score : Scores(tile, memory, link)) {
        NestEvaluator at = AtKey(link, score);
        for (NodeId id : reduces) {
          const Variable& total = totals[{id, score.half}];
          total.Set(Select(score.exists, at.Accumulate(id, {total.Get()})[0], total.Get()));
        }
      }
    });
    for (int half = 0; half < 2; ++half) {
      NestEvaluator at = AtLine(link, half, lines_[half]);
      for (NodeId id : reduces) {
        Values total = {totals[{id, half}].Get()};
        for (int distance : {1, 2})
          total = at.Combine(id, total, {WarpShuffle(total[0], Partner::kXor, distance)});
        at.ProvideReduced(id, at.Combine(id, at.Initial(id), total));
      }
      FinishLine(link, at, half);
    }
  }

  // The left factor of the last product, as the 16 bits of a word.
  Value Weight(const Score& score) const {
    NestEvaluator at = AtKey(links.size(), score);
    return Select(score.exists,
                  Cast(Bitcast(GetAs(at, output.left.node, output.left.type), kU16), kU32), 0);
  }

  void WeighValues() const {
    std::vector<Variable> sums;
    for (int64_t j = 0; j < CeilDiv(output.right.across.size(), 8); ++j)
      sums.emplace_back(b_.Constant(kF32, 0, 4));
    ForEachKeyTile(true, [&](Value tile, const Pointers& memory) {
      std::vector<Score> all = Scores(tile, memory, links.size());
      Values a[2];
      for (size_t i = 0; i < all.size(); i += 2) {
        Value low = Weight(all[i]);
        a[i / 8].push_back(low | Weight(all[i + 1]) << 16);
      }
      for (size_t j = 0; j < sums.size(); ++j) {
        Values b = RightFragments(output.right, memory.back(), lane_, b_.Constant(kU32, 8 * j), 0);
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
          NestEvaluator at = AtLine(links.size(), lane / 2, lines_[lane / 2]);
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
  Values rows_;     // A thread has a row in each half of its warp's.
  Known lines_[2];  // Of those.
  // By link, for each product so far: the fragments of its left side, 16 steps at a time.
  std::map<size_t, std::vector<Values>> queries_;
};

}  // namespace

void EmitAttention(ThreadBlock& block, const ChainBody& chain, const AttentionGrid& grid) {
  AttentionEmitter(block, chain, grid).Emit();
}

}  // namespace xjitc::gpu
