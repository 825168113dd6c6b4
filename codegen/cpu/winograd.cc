#include "codegen/cpu/winograd.h"

#include "codegen/cpu/contraction.h"
#include "codegen/cpu/live_box.h"
#include "codegen/cpu/loop_walker.h"
#include "codegen/emit/convert.h"

namespace xjitc {
namespace {

constexpr int kUnroll = 4;  // Terms in a trip. A block of them is whole vectors.

// Each transform takes a line of vectors to another.
struct Transforms {
  Values (*input)(const Values&);
  Values (*filter)(const Values&);
  Values (*output)(const Values&);
};

// The points are 0, +-1 and infinity.
namespace two_outputs {

Values TransformInput(const Values& d) {
  return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
}

Values TransformFilter(const Values& g) {
  Value even = g[0] + g[2];
  return {g[0], (even + g[1]) * 0.5, (even - g[1]) * 0.5, g[2]};
}

Values TransformOutput(const Values& m) { return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]}; }

constexpr Transforms kTransforms = {TransformInput, TransformFilter, TransformOutput};

}  // namespace two_outputs

// The points are 0, +-kA, +-kB and infinity. These round less than the customary 1 and 2, and their
// powers are still exact.
namespace four_outputs {

constexpr double kA = 0.625;
constexpr double kB = 1.5;
constexpr double kAA = kA * kA;
constexpr double kBB = kB * kB;

Values TransformInput(const Values& d) {
  auto at_end = [&](int i) {
    return MulAdd(kAA * kBB, d[i], MulAdd(-(kAA + kBB), d[i + 2], d[i + 4]));
  };
  Values t = {at_end(0)};
  for (auto [point, other] : {std::pair(kA, kBB), {kB, kAA}}) {
    Value even = MulAdd(-other, d[2], d[4]);
    Value odd = MulAdd(-other, d[1], d[3]);
    t.push_back(MulAdd(point, odd, even));
    t.push_back(MulAdd(-point, odd, even));
  }
  t.push_back(at_end(1));
  return t;
}

Values TransformFilter(const Values& g) {
  Values u = {g[0] * (1 / (kAA * kBB))};
  for (auto [point, other] : {std::pair(kA, kBB), {kB, kAA}}) {
    double scale = 1 / (2 * point * point * (point * point - other));
    Value even = MulAdd(point * point, g[2], g[0]);
    u.push_back(MulAdd(point, g[1], even) * scale);
    u.push_back(MulAdd(-point, g[1], even) * scale);
  }
  u.push_back(g[2]);
  return u;
}

Values TransformOutput(const Values& m) {
  Value even_a = m[1] + m[2];
  Value odd_a = m[1] - m[2];
  Value even_b = m[3] + m[4];
  Value odd_b = m[3] - m[4];
  return {m[0] + even_a + even_b, MulAdd(kA, odd_a, kB * odd_b), MulAdd(kAA, even_a, kBB * even_b),
          MulAdd(kAA * kA, odd_a, MulAdd(kBB * kB, odd_b, m[5]))};
}

constexpr Transforms kTransforms = {TransformInput, TransformFilter, TransformOutput};

}  // namespace four_outputs

// Applies `transform`, which takes `from` vectors to `to`, down the columns of a square and then
// along its rows.
void TransformSquare(Emitter& emitter, int lanes, int from, int to,
                     Values (*transform)(const Values&),
                     absl::FunctionRef<Value(int row, Value column)> read,
                     absl::FunctionRef<void(Value row, int column, Value)> write) {
  Pointer half_done = emitter.StackArray(kF32, int64_t{to} * from * lanes);
  // The smallest squares are written out, and so stay in registers.
  auto for_each_line = [&](int count, absl::FunctionRef<void(Value)> body) {
    if (from * to > 12) return emitter.For(count, body);
    for (int i = 0; i < count; ++i) body(emitter.Index(i));
  };
  for_each_line(from, [&](Value column) {
    Values line;
    for (int row = 0; row < from; ++row) line.push_back(read(row, column));
    line = transform(line);
    for (int row = 0; row < to; ++row) (half_done + (column + row * from) * lanes).Store(line[row]);
  });
  for_each_line(to, [&](Value row) {
    Values line;
    for (int column = 0; column < from; ++column)
      line.push_back((half_done + (row * from + column) * lanes).Load(lanes));
    line = transform(line);
    for (int column = 0; column < to; ++column) write(row, column, line[column]);
  });
}

class WinogradEmitter : WinogradSchedule {
 public:
  WinogradEmitter(CpuKernel& kernel, const Nest& nest, const Contraction& contraction,
                  const WinogradSchedule& schedule)
      : WinogradSchedule(schedule),
        kernel_(kernel),
        nest_(nest),
        contraction_(contraction),
        image_(nest[schedule.image]),
        weights_(nest[schedule.filter]),
        transforms_(outputs == 2 ? two_outputs::kTransforms : four_outputs::kTransforms),
        height_(nest.axes[height_axis].extent),
        width_(nest.axes[width_axis].extent),
        panel_width_(int64_t{tile_vectors} * lanes),
        panels_(nest.PointCount(contraction.columns) / panel_width_),
        block_(block_tiles * tile_rows),
        filter_stride_(block_depth * panel_width_ + lanes),
        input_stride_(block_ * block_depth + lanes),
        product_stride_(block_ * panel_width_ + lanes) {}

  void Emit(Spread blocks, Spread shared_patches) {
    if (shares_input) {
      shared_ = kernel_.AddTemporary(
          Shape::Array(kF32, {CeilDiv(patch_count, block_), TermsStart(input_features)}));
      kernel_.AddItems(shared_patches, [&](CpuTask& task, Value patch) {
        PrepareInput(task, patch, SharedBlock(task, patch / block_) + patch % block_ * block_depth);
      });
    }
    kernel_.AddStep(blocks.tasks, [&](CpuTask& task) {
      Emitter& emitter = task.emitter;
      Pointer filter = task.scratch(kF32, points() * filter_stride_);
      if (IsFilterOneBlock()) PrepareFilter(task, emitter.Index(0), emitter.Index(0), filter);
      ForEachItem(task, blocks.tasks, emitter.Index(blocks.items),
                  [&](Value item) { EmitBlock(task, item, filter); });
    });
  }

 private:
  bool IsFilterOneBlock() const { return panels_ == 1 && block_depth == input_features; }

  // The transformed input lies in the order in which it is multiplied: by blocks of terms, points
  // and patches.
  template <typename Term>
  Term TermsStart(Term first) const {
    return first / block_depth * (points() * input_stride_);
  }

  Pointer SharedBlock(const CpuTask& task, Value number) const {
    return task.temporaries[shared_] + number * TermsStart(input_features);
  }

  // Of the products at all points.
  struct Matrices {
    Pointer input;
    Pointer filter;
    Pointer products;
  };

  void EmitBlock(CpuTask& task, Value item, Pointer filter) const {
    Emitter& emitter = task.emitter;
    int64_t blocks = BlockCount() / panel_parts;
    Pointer transformed = shares_input ? SharedBlock(task, item % blocks)
                                       : task.scratch(kF32, TermsStart(input_features));
    Pointer products = task.scratch(kF32, points() * product_stride_);
    int64_t own_panels = panels_ / panel_parts;
    Value first = item % blocks * block_;
    Value first_panel = item / blocks * own_panels;
    Value patches = Min(patch_count - first, block_);
    if (!shares_input) {
      emitter.For(patches,
                  [&](Value i) { PrepareInput(task, first + i, transformed + i * block_depth); });
    }
    emitter.For(own_panels, [&](Value own) {
      Value panel = first_panel + own;
      MultiplyPanel(task, {transformed, filter, products}, patches, panel,
                    first_panel + (own + 1) % own_panels);
      emitter.For(patches,
                  [&](Value i) { Finish(task, first + i, panel, products + i * panel_width_); });
    });
  }

  struct Patch {
    NestEvaluator image;
    Value top;
    Value left;
  };

  Patch Locate(CpuTask& task, Value number) const {
    int64_t across = CeilDiv(width_, outputs);
    int64_t down = CeilDiv(height_, outputs);
    number = Cast(number, kU64);
    Patch patch{OpenNest(task, nest_), Cast(number / across % down * outputs, kIndexType),
                Cast(number % across * outputs, kIndexType)};
    patch.image.BindPoint(image_axes, number / (across * down));
    return patch;
  }

  // To the vector of features that begins `offset` into `panel`.
  void BindFeatures(NestEvaluator& at, Value panel, Value offset) const {
    int64_t side_by_side = nest_.axes[feature_axis].extent / panel_width_;
    auto [outer, inner] = Divide(panel, at.emitter().Index(side_by_side));
    at.BindPoint(contraction_.columns & ~AxisBit(feature_axis), outer);
    at.BindLanes(feature_axis, inner * panel_width_ + offset, lanes);
  }

  // The filter's weights from one input feature to such a vector.
  NestEvaluator AtFilter(CpuTask& task, Value row, Value column, Value term, Value panel,
                         Value offset) const {
    NestEvaluator at = OpenNest(task, nest_);
    BindFeatures(at, panel, offset);
    at.Bind(feature_axis + 1, row);
    at.Bind(feature_axis + 2, column * input_features + term);
    return at;
  }

  // One block: a panel's weights for the input features from `first_term` on.
  void PrepareFilter(CpuTask& task, Value panel, Value first_term, Pointer block) const {
    Emitter& emitter = task.emitter;
    emitter.For(block_depth, [&](Value i) {
      emitter.For(0, panel_width_, lanes, [&](Value offset) {
        auto read = [&](int row, Value column) {
          return AtFilter(task, emitter.Index(row), column, first_term + i, panel, offset)
              .Get(contraction_.right);
        };
        Pointer to = block + i * panel_width_ + offset;
        TransformSquare(emitter, lanes, 3, inputs(), transforms_.filter, read,
                        [&](Value row, int column, Value value) {
                          (to + (row * inputs() + column) * filter_stride_).Store(value);
                        });
      });
    });
  }

  // A patch that overhangs the image repeats its last pixels, for outputs that nobody stores.
  void PrepareInput(CpuTask& task, Value number, Pointer to) const {
    Patch patch = Locate(task, number);
    for (int axis : {height_axis, width_axis, feature_axis + 1, feature_axis + 2}) {
      patch.image.Bind(axis, task.emitter.Index(0));
    }
    Pointer image = task.operands[image_.number] + patch.image.Offset(image_.index);
    Pointers rows;
    for (int row = 0; row < inputs(); ++row) {
      rows.push_back(image +
                     Min(patch.top + row, height_ + 1) * *nest_.Stride(image_.index, height_axis));
    }
    task.emitter.For(0, input_features, block_depth, [&](Value first) {
      task.emitter.For(0, block_depth, lanes, [&](Value term) {
        auto read = [&](int row, Value column) {
          Pointer pixel =
              rows[row] + Min(patch.left + column, width_ + 1) * input_features + first + term;
          (pixel + outputs * input_features).Prefetch(2);
          return Convert(pixel.Load(lanes), kF32);
        };
        Pointer vector = to + TermsStart(first) + term;
        TransformSquare(task.emitter, lanes, inputs(), inputs(), transforms_.input, read,
                        [&](Value row, int column, Value value) {
                          (vector + (row * inputs() + column) * input_stride_).Store(value);
                        });
      });
    });
  }

  // The transformed filter is 16/9 of its size or more, so it is made a block at a time and never
  // leaves the cache. The tiles share the fetching of the next block.
  void MultiplyPanel(CpuTask& task, const Matrices& block, Value patches, Value panel,
                     Value next_panel) const {
    Emitter& emitter = task.emitter;
    emitter.For(0, input_features, block_depth, [&](Value term) {
      if (!IsFilterOneBlock()) PrepareFilter(task, panel, term, block.filter);
      Value next_term = (term + block_depth) % input_features;
      Value fetched = Select(next_term > 0, panel, next_panel);
      emitter.For(points(), [&](Value point) {
        emitter.For(0, patches, tile_rows, [&](Value i) {
          Value share = Cast(point * block_ + i, kU64) * (9 * tile_vectors) / (points() * block_);
          auto [tap, vector] = Divide(Cast(share, kIndexType), emitter.Index(tile_vectors));
          auto [row, column] = Divide(tap, emitter.Index(3));
          NestEvaluator next = AtFilter(task, row, column, next_term, fetched, vector * lanes);
          Multiply({block.input + TermsStart(term) + point * input_stride_ + i * block_depth,
                    block.filter + point * filter_stride_,
                    block.products + point * product_stride_ + i * panel_width_},
                   term > 0, task.operands[weights_.number] + next.Offset(weights_.index));
        });
      });
    });
  }

  // One tile, over one block of terms. It fetches a line for each of them, from `next` on.
  void Multiply(const Matrices& tile, Value adds, Pointer next) const {
    Emitter& emitter = next.emitter();
    int64_t term_stride = nest_.Stride(weights_.index, feature_axis + 2).value_or(0);
    std::vector<Variable> sums;
    for (int i = 0; i < tile_rows * tile_vectors; ++i)
      sums.emplace_back(emitter.Constant(kF32, 0, lanes));
    emitter.If(adds, [&] {
      for (size_t i = 0; i < sums.size(); ++i) sums[i].Set((tile.products + i * lanes).Load(lanes));
    });
    auto add_term = [&](Value feature) {
      if (!IsFilterOneBlock()) (next + feature * term_stride).Prefetch(2);
      Values right;
      for (int j = 0; j < tile_vectors; ++j)
        right.push_back((tile.filter + feature * panel_width_ + j * lanes).Load(lanes));
      for (int i = 0; i < tile_rows; ++i) {
        Value left = (tile.input + feature + i * block_depth).Load();
        for (int j = 0; j < tile_vectors; ++j) {
          const Variable& sum = sums[i * tile_vectors + j];
          sum.Set(MulAdd(left, right[j], sum.Get()));
        }
      }
    };
    emitter.For(0, block_depth, kUnroll, [&](Value first) {
      emitter.MarkLoopHot();
      for (int i = 0; i < kUnroll; ++i) add_term(first + i);
    });
    for (size_t i = 0; i < sums.size(); ++i) (tile.products + i * lanes).Store(sums[i].Get());
  }

  void Finish(CpuTask& task, Value number, Value panel, Pointer products) const {
    Emitter& emitter = task.emitter;
    Patch patch = Locate(task, number);
    Pointer results = emitter.StackArray(kF32, int64_t{outputs} * outputs * panel_width_);
    emitter.For(0, panel_width_, lanes, [&](Value offset) {
      auto read = [&](int row, Value column) {
        return (products + offset + (column + row * inputs()) * product_stride_).Load(lanes);
      };
      TransformSquare(emitter, lanes, inputs(), outputs, transforms_.output, read,
                      [&](Value row, int column, Value value) {
                        (results + offset + (row * outputs + column) * panel_width_).Store(value);
                      });
    });
    emitter.For(Min(height_ - patch.top, outputs), [&](Value row) {
      emitter.For(Min(width_ - patch.left, outputs), [&](Value column) {
        emitter.For(0, panel_width_, lanes, [&](Value offset) {
          NestEvaluator at = patch.image;
          at.Bind(height_axis, patch.top + row);
          at.Bind(width_axis, patch.left + column);
          BindFeatures(at, panel, offset);
          Value sum = (results + offset + (row * outputs + column) * panel_width_).Load(lanes);
          at.Provide(contraction_.reduced, FiniteOrPlainSum(at, contraction_, sum));
          at.StoreAll(false);
        });
      });
    });
  }

  CpuKernel& kernel_;
  const Nest& nest_;
  const Contraction& contraction_;
  const Node& image_;
  const Node& weights_;
  const Transforms& transforms_;
  int64_t height_;
  int64_t width_;
  int64_t panel_width_;
  int64_t panels_;
  int64_t block_;  // In patches.
  // From one pair of points to the next. The extra vector keeps them out of one cache set.
  int64_t filter_stride_;
  int64_t input_stride_;
  int64_t product_stride_;
  int shared_ = 0;  // The temporary that holds all blocks.
};

}  // namespace

void EmitWinograd(CpuKernel& kernel, const WinogradProduct& product) {
  WinogradEmitter(kernel, product.nest, product.contraction, product.tiling)
      .Emit(product.blocks, product.shared_patches);
}

}  // namespace xjitc
