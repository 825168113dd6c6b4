#include "codegen/cpu/waiting_rows.h"

#include "ir/kernel/cpu/loops.h"

namespace xjitc {
namespace {

// There are as many rows as lanes. Each round halves the lanes of every row, and puts two rows into
// one vector.
Values FoldRows(const NestEvaluator& at, NodeId reduce, std::vector<Values> rows) {
  int lanes = static_cast<int>(rows.size());
  for (int half = lanes / 2; half > 0; half /= 2) {
    std::vector<int> low_picks(lanes);
    std::vector<int> high_picks(lanes);
    for (int lane = 0; lane < lanes; ++lane) {
      low_picks[lane] = lane & half ? lanes + lane - half : lane;
      high_picks[lane] = low_picks[lane] + half;
    }
    for (int row = 0; row < half; ++row) {
      Values low;
      Values high;
      for (size_t i = 0; i < rows[row].size(); ++i) {
        low.push_back(Shuffle(rows[row][i], rows[row + half][i], low_picks));
        high.push_back(Shuffle(rows[row][i], rows[row + half][i], high_picks));
      }
      rows[row] = Map(at.Combine(reduce, low, high), [&](Value x) { return Splat(x, lanes); });
    }
  }
  return rows[0];
}

}  // namespace

WaitingRows::WaitingRows(const NestEvaluator& at, NodeId reduce, int axis, int lanes)
    : reduce_(reduce), lanes_(lanes) {
  const Nest& nest = at.nest();
  const std::vector<NodeId>& inputs = nest[reduce].inputs;
  int64_t rows = std::min(nest.axes[axis].extent, kRowsPerBlock);
  for (size_t i = 0; i < inputs.size() / 2; ++i)
    arrays_.push_back(at.emitter().StackArray(nest[inputs[i]].type, rows * lanes));
}

void WaitingRows::Put(Value row, const Values& partial) const {
  for (size_t i = 0; i < arrays_.size(); ++i) (arrays_[i] + row * lanes_).Store(partial[i]);
}

Values WaitingRows::Fold(const NestEvaluator& at, Value first, int64_t count) const {
  std::vector<Values> parts(arrays_.size());
  for (int done = 0; done < at.lanes(); done += lanes_) {
    std::vector<Values> rows(lanes_);
    for (int row = 0; row < lanes_; ++row) {
      // Lanes past the last row repeat earlier ones.
      for (Pointer array : arrays_)
        rows[row].push_back((array + (first + (done + row) % count) * lanes_).Load(lanes_));
    }
    Values folded = FoldRows(at, reduce_, std::move(rows));
    for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(folded[i]);
  }
  Values totals;
  for (const Values& own : parts)
    totals.push_back(ExtractLanes(ConcatenateLanes(own), 0, at.lanes()));
  return totals;
}

}  // namespace xjitc
