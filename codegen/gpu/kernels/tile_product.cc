#include "codegen/gpu/kernels/tile_product.h"

#include "codegen/gpu/kernels/warp_group.h"

namespace xjitc::gpu {
namespace {

// The threads form a square. Each has a few short runs of rows and of columns, spread so that the
// reads of a warp are contiguous.
class MultiplyAdds : public TileProduct {
 public:
  MultiplyAdds(const ThreadBlock& block, const Panel& left, const Panel& right)
      : emitter_(block.emitter),
        rows_(left, block.thread / kSide),
        columns_(right, block.thread % kSide) {
    for (int i = 0; i < rows_.run_count * rows_.lanes * columns_.run_count; ++i) {
      sums_.emplace_back(emitter_.Constant(left.type, 0, columns_.lanes));
    }
  }

  void Add(Pointer left, Pointer right) override {
    constexpr int kUnrolledSteps = 4;
    emitter_.For(0, emitter_.Constant(kU32, rows_.panel.depth), kUnrolledSteps, [&](Value first) {
      for (int i = 0; i < kUnrolledSteps; ++i) AddStep(left, right, first + i);
    });
  }

  std::vector<Run> Runs() const override {
    std::vector<Run> runs;
    for (int row = 0; row < rows_.run_count * rows_.lanes; ++row) {
      for (int run = 0; run < columns_.run_count; ++run) {
        runs.push_back({rows_.Start(row / rows_.lanes) + row % rows_.lanes, columns_.Start(run),
                        sums_[runs.size()].Get()});
      }
    }
    return runs;
  }

 private:
  static constexpr int kSide = 16;
  static_assert(kSide * kSide == kBlockThreads);

  struct Share {
    Share(const Panel& panel, Value coordinate)
        : panel(panel),
          coordinate(coordinate),
          lanes(std::min({panel.width / kSide, kVectorBytes / ByteWidth(panel.type), 4})),
          run_count(panel.width / kSide / lanes) {}

    Value Start(int run) const { return coordinate * lanes + run * kSide * lanes; }
    Values Load(Pointer memory, Value step) const {
      Values runs;
      Pointer first = VectorAt(memory, OffsetInPanel(panel, Start(0), step), lanes);
      for (int run = 0; run < run_count; ++run) {
        runs.push_back((first + run * kSide * lanes).Aligned(first.alignment()).Load(lanes));
      }
      return runs;
    }

    const Panel& panel;
    Value coordinate;
    int lanes;
    int run_count;
  };

  void AddStep(Pointer left, Pointer right, Value step) {
    Values a = rows_.Load(left, step);
    Values b = columns_.Load(right, step);
    auto sum = sums_.begin();
    for (int row = 0; row < rows_.run_count * rows_.lanes; ++row) {
      Value factor = ExtractLane(a[row / rows_.lanes], row % rows_.lanes);
      for (Value run : b) {
        sum->Set(MulAdd(factor, run, sum->Get()));
        ++sum;
      }
    }
  }

  Emitter& emitter_;
  Share rows_;
  Share columns_;
  std::vector<Variable> sums_;
};

// Gives the row and the step at which a matrix starts.
using Corner = absl::FunctionRef<std::pair<Value, Value>(Value matrix)>;

// Four matrices of 8 rows by 16 bytes.
Values LoadWords(const Panel& panel, Pointer memory, Value lane, Corner corner) {
  if (panel.lies_along || panel.type != kF32) {
    auto [row, step] = corner(lane / 8);
    Value offset = panel.lies_along ? OffsetInPanel(panel, row + lane % 8, step)
                                    : OffsetInPanel(panel, row, step + lane % 8);
    return LoadFragments(memory + offset, /*transposed=*/!panel.lies_along);
  }
  Values words;
  for (int matrix = 0; matrix < 4; ++matrix) {
    auto [row, step] = corner(lane.emitter().Constant(kU32, matrix));
    words.push_back(
        (memory + OffsetInPanel(panel, row + lane / 4, step + lane % 4)).As(kU32).Load());
  }
  return words;
}

Values LoadMatrices(const Panel& panel, Pointer memory, Value lane, Corner corner) {
  Values words = LoadWords(panel, memory, lane, corner);
  return panel.awaits_rounding() ? Map(words, RoundToTf32) : words;
}

// Each warp covers its part of the tile with `mma` tiles of 16 by 8. The warps form 2 rows of 4,
// unless they work in groups: each then has 16 rows.
class TensorCores : public TileProduct {
 public:
  TensorCores(const ThreadBlock& block, const Panel& left, const Panel& right, bool in_groups)
      : left_(left), right_(right), in_groups_(in_groups), lane_(block.thread % kWarpThreads) {
    int warp_rows = in_groups ? left.width / 16 : 2;
    row_tiles_ = left.width / warp_rows / 16;
    column_tiles_ = right.width / (kBlockThreads / kWarpThreads / warp_rows) / 8;
    Value warp = WarpNumber(block.emitter);
    first_row_ = warp % warp_rows * (16 * row_tiles_);
    first_column_ = warp / warp_rows * (8 * column_tiles_);
    for (int i = 0; i < row_tiles_ * column_tiles_; ++i) {
      sums_.emplace_back(block.emitter.Constant(left.type == kS8 ? kS32 : kF32, 0, 4));
    }
  }

  void Start(Pointer left, Pointer right) override {
    started_ = StartInGroup({left_, left, first_row_ / kGroupRows * kGroupRows},
                            {right_, right, first_column_}, ValuesOf(sums_));
  }

  void Add(Pointer left, Pointer right) override {
    if (in_groups_) return SetAll(sums_, FinishInGroup(started_));
    for (int step = 0; step < left_.depth; step += kTensorDepthBytes / ByteWidth(left_.type))
      AddTwoSteps(left, right, step);
  }

  // A thread has two neighbours in each half of an `mma` tile.
  std::vector<Run> Runs() const override {
    Value row = first_row_ + lane_ / 4;
    Value column = first_column_ + lane_ % 4 * 2;
    std::vector<Run> runs;
    for (int i = 0; i < row_tiles_; ++i) {
      for (int j = 0; j < column_tiles_; ++j) {
        Value sums = sums_[i * column_tiles_ + j].Get();
        for (int half = 0; half < 2; ++half) {
          runs.push_back(
              {row + (16 * i + 8 * half), column + 8 * j, ExtractLanes(sums, 2 * half, 2)});
        }
      }
    }
    return runs;
  }

 private:
  void AddTwoSteps(Pointer left, Pointer right, int step) {
    std::vector<Values> b;
    for (int j = 0; j < column_tiles_; ++j)
      b.push_back(RightFragments(right_, right, lane_, first_column_ + 8 * j, step));
    for (int half = 0; half < 2; ++half, step += kTensorDepthBytes / ByteWidth(left_.type) / 2) {
      for (int i = 0; i < row_tiles_; ++i) {
        Values a = LeftFragments(left_, left, lane_, first_row_ + 16 * i, step);
        for (int j = 0; j < column_tiles_; ++j) {
          const Variable& sums = sums_[i * column_tiles_ + j];
          sums.Set(
              MultiplyFragments(left_.type, a, {b[j][2 * half], b[j][2 * half + 1]}, sums.Get()));
        }
      }
    }
  }

  const Panel& left_;
  const Panel& right_;
  bool in_groups_;
  int row_tiles_;
  int column_tiles_;
  Value lane_;
  Value first_row_;
  Value first_column_;
  std::vector<Variable> sums_;
  Values started_;
};

}  // namespace

Values LeftFragments(const Panel& panel, Pointer memory, Value lane, Value row, int step) {
  int run = kVectorBytes / ByteWidth(panel.type);
  return LoadMatrices(panel, memory, lane, [&](Value matrix) {
    return std::pair(row + matrix % 2 * 8, matrix / 2 * run + step);
  });
}

Values RightFragments(const Panel& panel, Pointer memory, Value lane, Value column, int step) {
  int run = kVectorBytes / ByteWidth(panel.type);
  return LoadMatrices(panel, memory, lane,
                      [&](Value matrix) { return std::pair(column, matrix * run + step); });
}

std::unique_ptr<TileProduct> MultiplyAddProduct(const ThreadBlock& block, const Panel& left,
                                                const Panel& right) {
  return std::make_unique<MultiplyAdds>(block, left, right);
}

std::unique_ptr<TileProduct> TensorCoreProduct(const ThreadBlock& block, const Panel& left,
                                               const Panel& right, bool in_groups) {
  return std::make_unique<TensorCores>(block, left, right, in_groups);
}

}  // namespace xjitc::gpu
