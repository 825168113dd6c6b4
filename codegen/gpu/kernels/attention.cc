#include "codegen/gpu/kernels/attention.h"

#include "codegen/emit/float_bits.h"
#include "codegen/emit/math/math.h"
#include "codegen/emit/math/quotient.h"
#include "codegen/gpu/kernels/tile_product.h"
#include "codegen/gpu/kernels/warp_group.h"
#include "ir/rewrite/ops.h"

namespace xjitc::gpu {
namespace {

// What a thread knows of the inner arrays at one line, or at one line and key. By array.
using Known = std::map<int64_t, Value>;

// The left side of a product that gives scores.
struct Queries {
  Pointer memory;
  std::vector<Values> fragments;  // 16 steps at a time, unless it stays in shared memory.
};

class AttentionEmitter : AttentionGrid {
 public:
  AttentionEmitter(ThreadBlock& block, const ChainBody& chain, const AttentionGrid& grid)
      : AttentionGrid(grid),
        block_(block),
        b_(block.emitter),
        chain_(chain),
        in_groups_(b_.target().gpu.is_only_hopper),
        lane_(block.thread % kWarpThreads) {
    int64_t tiles = CeilDiv(rows(), kRows);
    batch_ = Cast(block.number / tiles, kIndexType);
    if (in_groups_) group_row_ = WarpNumber(b_) / 4 * kGroupRows;
    first_row_ = block.number % tiles * kRows;
    for (int half = 0; half < 2; ++half)
      rows_.push_back(first_row_ + WarpRow() + lane_ / 4 + 8 * half);
  }

  void Emit() {
    for (int64_t j = 0; j < output.right.width / 8; ++j)
      sums_.emplace_back(b_.Constant(kF32, 0, 4));
    for (size_t i = 0; i < links.size(); ++i) {
      if (std::holds_alternative<ProductGrid>(links[i])) {
        LoadQueries(i);
      } else if (NestOf(i).AxesOfKind(Axis::Kind::kReduced) == 0) {
        ComputeForLines(i);
      } else if (!softmax || i > softmax->total.link) {
        Reduce(i);
      } else {
        if (i == softmax->peak.link) RunSoftmax();
        FinishRunning(i);
      }
    }
    if (!softmax || !softmax->weighs_values) {
      ForEachKeyTile(true, [&](std::vector<Score> scores, Pointer values) {
        Advance(scores, 0, links.size());
        AddValues(scores, values);
      });
    }
    StoreResults();
  }

 private:
  // One of the scores that a thread holds of a tile of keys.
  struct Score {
    int half = 0;
    Value key;
    Value exists;
    std::map<size_t, Value> sums;  // By link, for each product so far.
    Known known;
  };

  Value WarpRow() const { return block_.thread / kWarpThreads * 16; }

  // Rows and keys past the end repeat the last one, and are left out in the end.
  static Value Within(Value number, int64_t count, int tile) {
    return Cast(count % tile == 0 ? number : Min(number, count - 1), kIndexType);
  }
  Value Row(int half) const { return Within(rows_[half], rows(), kRows); }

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

  void ComputeForLines(size_t link) {
    if (NestOf(link).axis_count() > 2) return;
    for (int half = 0; half < 2; ++half) FinishLine(link, AtLine(link, half, lines_[half]), half);
  }

  void LoadQueries(size_t link) {
    const Panel& panel = ProductOf(link).left;
    Queries& queries = queries_[link];
    auto load = [&] {
      queries.memory = AllocatePanels(block_, panel, 1);
      PanelTransfer(panel, block_, AtBatch(link), first_row_, b_.Constant(kU32, 0), queries.memory)
          .Finish();
      CommitCopies(b_);
      AwaitCopies(b_, 0);
    };
    // `StartInGroup` cannot keep them in registers. The first round of keys has their barrier.
    if (in_groups_) return load();
    block_.shared.Scope([&] {
      load();
      Barrier(b_);
      for (int step = 0; step < panel.depth; step += 16)
        queries.fragments.push_back(LeftFragments(panel, queries.memory, lane_, WarpRow(), step));
      Barrier(b_);
    });
  }

  // `sums` plus the product of this warp's rows and `panel`. Each sum is for the next 8 columns,
  // and may be read only once it is `Finished`.
  Values Multiply(const std::vector<Values>& left, const Panel& panel, Pointer memory,
                  Values sums) const {
    if (in_groups_) return StartInGroup(left, {panel, memory, b_.Constant(kU32, 0)}, sums);
    for (size_t j = 0; j < sums.size() && std::cmp_less(8 * j, panel.across.size()); ++j) {
      for (size_t i = 0; i < left.size(); i += 2) {
        Values b = RightFragments(panel, memory, lane_, b_.Constant(kU32, 8 * j),
                                  static_cast<int>(16 * i));
        sums[j] = MultiplyFragments(panel.type, left[i], {b[0], b[1]}, sums[j]);
        sums[j] = MultiplyFragments(panel.type, left[i + 1], {b[2], b[3]}, sums[j]);
      }
    }
    return sums;
  }

  Values Finished(const Values& sums) const { return in_groups_ ? FinishInGroup(sums) : sums; }

  Values MultiplyByKeys(size_t link, Pointer keys) const {
    const ProductGrid& product = ProductOf(link);
    const Queries& queries = queries_.at(link);
    Values zeros(tile_keys() / 8, b_.Constant(kF32, 0, 4));
    if (!in_groups_) return Multiply(queries.fragments, product.right, keys, zeros);
    return StartInGroup({product.left, queries.memory, group_row_},
                        {product.right, keys, b_.Constant(kU32, 0)}, zeros);
  }

  // In the order of the lanes of the sums.
  std::vector<Score> Scores(Value tile, const std::map<size_t, Values>& products) const {
    std::vector<Score> scores;
    for (int i = 0; i < tile_keys() / 2; ++i) {
      int half = i % 4 / 2;
      Value key = tile * tile_keys() + lane_ % 4 * 2 + (i / 4 * 8 + i % 2);
      Value exists = keys() % tile_keys() == 0 ? b_.Constant(kPred, 1) : key < keys();
      scores.push_back({half, Within(key, keys(), tile_keys()), exists, {}, lines_[half]});
    }
    for (const auto& [link, started] : products) {
      Values sums = Finished(started);
      for (size_t i = 0; i < scores.size(); ++i)
        scores[i].sums[link] = ExtractLane(sums[i / 4], i % 4);
    }
    return scores;
  }

  NestEvaluator AtKey(size_t link, const Score& score) const {
    NestEvaluator at = AtLine(link, score.half, score.known);
    at.Bind(link == links.size() ? kTerm : kColumn, score.key);
    if (score.sums.contains(link)) at.Provide(ProductOf(link).reduced, score.sums.at(link));
    for (NodeId id : at.nest().order) {
      if (std::optional<Value> value = Shortcut(at, {link, id}, score.half)) at.Provide(id, *value);
    }
    return at;
  }

  // The value of a node, where it is not computed as it would be elsewhere.
  std::optional<Value> Shortcut(NestEvaluator& at, LinkNode step, int half) const {
    const Node& node = at.nest()[step.node];
    auto input = [&](int i) { return at.Get(node.inputs[i]); };
    if (shifts_[half].valid()) {
      if (std::ranges::count(softmax->shifts, step) > 0) return input(0) - shifts_[half];
      if (inverses_[half].valid() && std::ranges::count(softmax->divisions, step) > 0)
        return input(0) * inverses_[half];
    }
    if (std::ranges::count(rough_nodes, step) == 0) return std::nullopt;
    return node.IsOp(kExp) ? RoughExp(input(0)) : RoughQuotient(input(0), input(1));
  }

  // Takes the scores through links `first` to `end` - 1.
  void Advance(std::vector<Score>& scores, size_t first, size_t end) const {
    for (Score& score : scores) {
      for (size_t i = first; i < end; ++i) {
        if (NestOf(i).axis_count() > 2)
          Learn(i, AtKey(i, score), NestOf(i).axes[kColumn].kind == Axis::Kind::kReduced,
                score.known);
      }
    }
  }

  void ForEachKeyTile(bool with_values,
                      absl::FunctionRef<void(std::vector<Score>, Pointer values)> use) const {
    std::vector<size_t> products;
    for (size_t link : std::views::keys(queries_)) products.push_back(link);
    if (with_values) products.push_back(links.size());
    std::vector<const Panel*> panels;
    for (size_t link : products) panels.push_back(&ProductOf(link).right);
    Value zero = b_.Constant(kU32, 0);
    auto start = [&](size_t i, Value tile, Pointer memory) {
      Value key = tile * tile_keys();
      bool sums_keys = products[i] == links.size();
      return PanelTransfer(*panels[i], block_, AtBatch(products[i]), sums_keys ? zero : key,
                           sums_keys ? key : zero, memory);
    };
    std::map<size_t, Values> sums;
    auto multiply = [&](Value, const Pointers& memory) {
      for (size_t i = 0; i < queries_.size(); ++i)
        sums[products[i]] = MultiplyByKeys(products[i], memory[i]);
    };
    PanelWork work = {.fetch = start};
    if (in_groups_) work.start = multiply;
    work.use = [&](Value tile, const Pointers& memory) {
      if (!in_groups_) multiply(tile, memory);
      use(Scores(tile, sums), memory.back());
    };
    ForEachPanel(block_, panels, kStages, zero, b_.Constant(kU32, CeilDiv(keys(), tile_keys())),
                 work);
  }

  // `total`, with the terms that a reduction has among the scores of one line.
  Value Accumulate(size_t link, NodeId reduce, const std::vector<Score>& scores, int half,
                   Value total) const {
    for (const Score& score : scores) {
      if (score.half == half)
        total = Select(score.exists, AtKey(link, score).Accumulate(reduce, {total})[0], total);
    }
    return total;
  }

  // Four neighbouring threads share a line.
  Value JoinThreads(size_t link, NodeId reduce, Value total) const {
    for (int distance : {1, 2})
      total =
          AtBatch(link).Combine(reduce, {total}, {WarpShuffle(total, Partner::kXor, distance)})[0];
    return total;
  }

  void Reduce(size_t link) {
    const Nest& nest = NestOf(link);
    std::vector<NodeId> reduces = nest.NodesOfKind(Node::Kind::kReduce);
    std::map<std::pair<NodeId, int>, Variable> totals;  // By reduction and half.
    for (NodeId id : reduces) {
      Literal identity = CombinerIdentity(nest[id].opcode, nest[nest[id].inputs[0]].type);
      for (int half = 0; half < 2; ++half) totals[{id, half}] = Variable(b_.Constant(identity));
    }
    ForEachKeyTile(false, [&](std::vector<Score> scores, Pointer) {
      Advance(scores, 0, link);
      for (const auto& [place, total] : totals)
        total.Set(Accumulate(link, place.first, scores, place.second, total.Get()));
    });
    for (int half = 0; half < 2; ++half) {
      NestEvaluator at = AtLine(link, half, lines_[half]);
      for (NodeId id : reduces) {
        Value total = JoinThreads(link, id, totals[{id, half}].Get());
        at.ProvideReduced(id, at.Combine(id, at.Initial(id), {total}));
      }
      FinishLine(link, at, half);
    }
  }

  void AddValues(const std::vector<Score>& scores, Pointer values) const {
    auto weight = [&](const Score& score) {
      NestEvaluator at = AtKey(links.size(), score);
      return Select(score.exists, Bitcast(GetAs(at, output.left.node, output.left.type), kU16), 0);
    };
    std::vector<Values> weights(tile_keys() / 16);
    for (size_t i = 0; i < scores.size(); i += 2)
      weights[i / 8].push_back(
          Bitcast(ConcatenateLanes({weight(scores[i]), weight(scores[i + 1])}), kU32));
    SetAll(sums_, Finished(Multiply(weights, output.right, values, ValuesOf(sums_))));
  }

  void ScaleSums(const Values& by_half) const {
    Value scales = Shuffle(ConcatenateLanes(by_half), {0, 0, 1, 1});
    for (const Variable& sum : sums_) sum.Set(sum.Get() * scales);
  }

  // The sums are always those of a softmax over the keys so far, so they overflow only where the
  // plain form could. A line whose scores have all been -inf has weights of 0, and NaNs in the end.
  void RunSoftmax() {
    const LinkNode& peak = softmax->peak;
    const LinkNode& total = softmax->total;
    for (int half = 0; half < 2; ++half) {
      peaks_[half] = Variable(b_.Constant(kF32, -kInfinity));
      totals_[half] = Variable(b_.Constant(kF32, 0));
    }
    ForEachKeyTile(softmax->weighs_values, [&](std::vector<Score> scores, Pointer values) {
      Values earlier;  // The totals, by the new peaks.
      Advance(scores, 0, peak.link + 1);
      for (int half = 0; half < 2; ++half) {
        Value old = peaks_[half].Get();
        Value own = Accumulate(peak.link, peak.node, scores, half, old);
        peaks_[half].Set(JoinThreads(peak.link, peak.node, own));
        shifts_[half] = Select(Eq(peaks_[half].Get(), -kInfinity), 0, peaks_[half].Get());
        earlier.push_back(totals_[half].Get() * Exp(old - shifts_[half]));
      }
      Advance(scores, peak.link + 1, total.link + 1);
      for (int half = 0; half < 2; ++half) {
        Value own = Accumulate(total.link, total.node, scores, half, b_.Constant(kF32, -0.0));
        totals_[half].Set(earlier[half] + JoinThreads(total.link, total.node, own));
      }
      if (!softmax->weighs_values) return;
      for (int half = 0; half < 2; ++half)
        inverses_[half] = RoughInverse(Select(Eq(totals_[half].Get(), 0), 1, totals_[half].Get()));
      Advance(scores, total.link + 1, links.size());
      ScaleSums({earlier[0] * inverses_[0], earlier[1] * inverses_[1]});
      AddValues(scores, values);
    });
    Values spoilers;
    for (int half = 0; half < 2; ++half) {
      shifts_[half] = inverses_[half] = Value();
      spoilers.push_back(Select(Eq(totals_[half].Get(), 0), b_.Constant(kF32, kNan), 1));
      totals_[half].Set(totals_[half].Get() * spoilers[half]);
    }
    if (softmax->weighs_values) ScaleSums(spoilers);
  }

  // The link is that of the peak or of the total.
  void FinishRunning(size_t link) {
    bool is_peak = link == softmax->peak.link;
    for (int half = 0; half < 2; ++half) {
      NestEvaluator at = AtLine(link, half, lines_[half]);
      at.ProvideReduced((is_peak ? softmax->peak : softmax->total).node,
                        {(is_peak ? peaks_ : totals_)[half].Get()});
      FinishLine(link, at, half);
    }
  }

  void StoreResults() const {
    int lanes = output.epilogue_lanes;
    for (int64_t j = 0; j < CeilDiv(output.right.across.size(), 8); ++j) {
      for (int lane = 0; lane < 4; lane += lanes) {
        Value column = lane_ % 4 * 2 + (8 * j + lane % 2);
        Value is_row = rows_[lane / 2] < rows();
        b_.If(is_row & (column < output.right.across.size()), [&] {
          NestEvaluator at = AtLine(links.size(), lane / 2, lines_[lane / 2]);
          BindSweep(output.right.across, at, column / lanes, lanes);
          at.Provide(output.reduced, ExtractLanes(sums_[j].Get(), lane, lanes));
          at.StoreAll(/*inner=*/false);
        });
      }
    }
  }

  ThreadBlock& block_;
  Emitter& b_;
  const ChainBody& chain_;
  bool in_groups_;
  Value lane_;
  Value batch_;
  Value first_row_;
  Values rows_;      // A thread has a row in each half of its warp's.
  Known lines_[2];   // Of those.
  Value group_row_;  // The first of this thread's group of warps, within the block.
  std::map<size_t, Queries> queries_;  // By link, for each product so far.
  std::vector<Variable> sums_;         // Of the last product.
  // Of a running softmax, by half.
  Variable peaks_[2];
  Variable totals_[2];
  // While it runs: what it subtracts, and one over what it divides by.
  Value shifts_[2];
  Value inverses_[2];
};

}  // namespace

void EmitAttention(ThreadBlock& block, const ChainBody& chain, const AttentionGrid& grid) {
  AttentionEmitter(block, chain, grid).Emit();
}

}  // namespace xjitc::gpu
