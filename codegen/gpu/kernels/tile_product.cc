#include "codegen/gpu/kernels/tile_product.h"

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

// The warps form 2 rows of 4, and each covers its part of the tile with `mma` tiles of 16 by 8.
class TensorCores : public TileProduct {
 public:
  TensorCores(const ThreadBlock& block, const Panel& left, const Panel& right)
      : left_(left),
        right_(right),
        row_tiles_(left.width / 2 / 16),
        column_tiles_(right.width / 4 / 8),
        lane_(block.thread % kWarpThreads),
        first_row_(block.thread / kWarpThreads / 4 * (16 * row_tiles_)),
        first_column_(block.thread / kWarpThreads % 4 * (8 * column_tiles_)) {
    for (int i = 0; i < row_tiles_ * column_tiles_; ++i) {
      sums_.emplace_back(block.emitter.Constant(left.type == kS8 ? kS32 : kF32, 0, 4));
    }
  }

  void Add(Pointer left, Pointer right) override {
    int quarter = left_.depth / 4;  // The depth of one matrix of `ldmatrix`.
    Value matrix = lane_ / 8;
    std::vector<Values> b;
    for (int j = 0; j < column_tiles_; ++j) {
      b.push_back(Load(right_, right, first_column_, matrix * quarter, 8 * j, 0));
    }
    Value row = first_row_ + matrix % 2 * 8;
    for (int half = 0; half < 2; ++half) {
      for (int i = 0; i < row_tiles_; ++i) {
        Values a = Load(left_, left, row, matrix / 2 * quarter, 16 * i, 2 * half * quarter);
        for (int j = 0; j < column_tiles_; ++j) {
          const Variable& sums = sums_[i * column_tiles_ + j];
          sums.Set(
              MultiplyFragments(left_.type, a, {b[j][2 * half], b[j][2 * half + 1]}, sums.Get()));
        }
      }
    }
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
  // `row` and `step` are the corner of the matrix that this lane helps to load, before a shift that
  // is the same for all.
  Values Load(const Panel& panel, Pointer memory, Value row, Value step, int row_shift,
              int step_shift) const {
    Value line = lane_ % 8;
    Value offset = panel.lies_along ? OffsetInPanel(panel, row + line, step)
                                    : OffsetInPanel(panel, row, step + line);
    Emitter& b = line.emitter();
    Value shift = OffsetInPanel(panel, b.Constant(kU32, row_shift), b.Constant(kU32, step_shift));
    return LoadFragments(memory + offset + shift, /*transposed=*/!panel.lies_along);
  }

  const Panel& left_;
  const Panel& right_;
  int row_tiles_;
  int column_tiles_;
  Value lane_;
  Value first_row_;
  Value first_column_;
  std::vector<Variable> sums_;
};

}  // namespace

std::unique_ptr<TileProduct> MultiplyAddProduct(const ThreadBlock& block, const Panel& left,
                                                const Panel& right) {
  return std::make_unique<MultiplyAdds>(block, left, right);
}

std::unique_ptr<TileProduct> TensorCoreProduct(const ThreadBlock& block, const Panel& left,
                                               const Panel& right) {
  return std::make_unique<TensorCores>(block, left, right);
}

}  // namespace xjitc::gpu
