// Reductions over dimensions and windows, scans, and batch normalization.

#include <cmath>
#include <span>

#include "ir/reference/element.h"
#include "ir/reference/ops.h"
#include "ir/reference/positions.h"
#include "ir/reference/scalar_function.h"

namespace xjitc::interpreter {
namespace {

// The opcode of a reducer that only applies one to its two parameters.
std::optional<Opcode> OnlyOpcode(const Computation& reducer) {
  const Instruction& root = reducer[reducer.root];
  bool is_plain =
      reducer.size() == 3 && root.operands.size() == 2 && root.operands[0] != root.operands[1];
  return is_plain ? std::optional(root.opcode) : std::nullopt;
}

// Makes the results of a `reduce` or a `reduce-window`, an element at a time.
class Reduction {
 public:
  Reduction(const Op& op, ComputationId reducer)
      : op_(op), count_(op.operands.size() / 2), reducer_(op.caller, reducer), results_(count_) {
    for (size_t i = 0; i < count_; ++i) {
      inputs_.push_back(ReadElements(op.operands[i]));
      initial_.push_back(ReadElements(op.operands[count_ + i])[0]);
    }
    std::optional<Opcode> opcode = OnlyOpcode(op.caller.module()[reducer]);
    if (IsFloat(op.shape().type) && (opcode == kAdd || opcode == kMultiply)) {
      wide_opcode_ = opcode;
      wide_input_ = ReadValues<double>(op.operands[0]);
    }
  }

  // The next result combines the elements at `first` plus each of `offsets`.
  void Append(int64_t first, std::span<const int64_t> offsets) {
    if (wide_opcode_) return results_[0].push_back(WideFold(first, offsets));
    Elements total = Fold(initial_, first, offsets);
    for (size_t i = 0; i < count_; ++i) results_[i].push_back(total[i]);
  }

  Literal Finish() const {
    std::vector<Shape> shapes = op_.shape().Leaves();
    std::vector<Literal> arrays;
    for (size_t i = 0; i < count_; ++i) {
      arrays.push_back(MakeArray(shapes[i].type, shapes[i].dims, results_[i]));
    }
    return op_.Pack(std::move(arrays));
  }

 private:
  // Sums and products of floats round once, at the end.
  Element WideFold(int64_t first, std::span<const int64_t> offsets) const {
    Format format = op_.shape().type;
    long double total = format.AsDouble(initial_[0]);
    const double* values = wide_input_.data();
    bool is_sum = wide_opcode_ == kAdd;
    for (int64_t offset : offsets) {
      total = is_sum ? total + values[first + offset] : total * values[first + offset];
    }
    return format.FromDouble(static_cast<double>(total));
  }

  // From left to right, except that a long run goes by halves, to keep rounding errors small.
  Elements Fold(Elements total, int64_t first, std::span<const int64_t> offsets) {
    constexpr size_t kLongestRun = 256;
    Elements next(count_);
    if (offsets.size() > kLongestRun) {
      size_t half = offsets.size() / 2;
      total = Fold(std::move(total), first, offsets.first(half));
      Load(first + offsets[half], next);
      Combine(total, Fold(next, first, offsets.subspan(half + 1)));
      return total;
    }
    for (int64_t offset : offsets) {
      Load(first + offset, next);
      Combine(total, next);
    }
    return total;
  }

  void Load(int64_t position, Elements& values) const {
    for (size_t i = 0; i < count_; ++i) values[i] = inputs_[i][position];
  }

  void Combine(Elements& total, const Elements& next) {
    for (size_t i = 0; i < count_; ++i) {
      reducer_.argument(i) = total[i];
      reducer_.argument(count_ + i) = next[i];
    }
    reducer_.Call();
    for (size_t i = 0; i < count_; ++i) total[i] = reducer_.result(i);
  }

  const Op& op_;
  size_t count_;
  ScalarFunction reducer_;
  std::vector<Elements> inputs_;
  Elements initial_;
  std::vector<Elements> results_;
  std::optional<Opcode> wide_opcode_;
  std::vector<double> wide_input_;
};

// Calls `visit` with the positions in operand 0 that each window covers, padding left out.
void ForEachWindow(const Op& op, const Window& window, const Dims& places,
                   absl::FunctionRef<void(const Dims&)> visit) {
  if (Product(places) == 0) return;
  Dims strides = RowMajorStrides(op.dims(0));
  Dims index(places.size());
  do {
    Dims positions = WindowPositions(window, op.dims(0), strides, index);
    std::erase(positions, kNowhere);
    visit(positions);
  } while (NextIndex(index, places));
}

// The positions at `index` of one dimension.
Dims RowPositions(const Dims& dims, int64_t dimension, int64_t index) {
  Dims others = Complement({dimension}, std::ssize(dims));
  Dims strides = RowMajorStrides(dims);
  return BoxPositions(Pick(dims, others), Pick(strides, others), index * strides[dimension]);
}

}  // namespace

Literal Reduce(const Op& op) {
  const auto& attrs = op.attrs<ReduceAttrs>();
  int64_t rank = std::ssize(op.dims(0));
  Dims kept = Complement(attrs.dimensions, rank);
  Dims offsets = PositionsAlong(op.dims(0), Complement(kept, rank));
  Reduction reduction(op, attrs.to_apply);
  for (int64_t first : PositionsAlong(op.dims(0), kept)) reduction.Append(first, offsets);
  return reduction.Finish();
}

Literal ReduceWindow(const Op& op) {
  const auto& attrs = op.attrs<ReduceWindowAttrs>();
  Reduction reduction(op, attrs.to_apply);
  ForEachWindow(op, attrs.window, op.shape().Leaves()[0].dims,
                [&](const Dims& positions) { reduction.Append(0, positions); });
  return reduction.Finish();
}

Literal SelectAndScatter(const Op& op) {
  const auto& attrs = op.attrs<SelectAndScatterAttrs>();
  ScalarFunction select(op.caller, attrs.select), scatter(op.caller, attrs.scatter);
  auto call = [](ScalarFunction& function, Element a, Element b) {
    function.argument(0) = a;
    function.argument(1) = b;
    function.Call();
    return function.result(0);
  };
  Elements x = ReadElements(op.operands[0]), source = ReadElements(op.operands[1]);
  Elements result(x.size(), ReadElements(op.operands[2])[0]);
  auto next_source = source.begin();
  ForEachWindow(op, attrs.window, op.dims(1), [&](const Dims& positions) {
    Element value = *next_source++;
    if (positions.empty()) return;
    int64_t best = positions[0];
    for (int64_t position : std::span(positions).subspan(1)) {
      if (call(select, x[best], x[position]).bits == 0) best = position;
    }
    result[best] = call(scatter, result[best], value);
  });
  return MakeArray(op.shape().type, op.shape().dims, result);
}

Literal Scan(const Op& op) {
  const auto& attrs = op.attrs<ScanAttrs>();
  int64_t along = attrs.dimensions[0];
  int64_t length = op.dims(0)[along];
  std::vector<Literal> results;
  for (const Shape& shape : op.shape().Leaves()) results.emplace_back(shape);
  int64_t input_count = std::ssize(op.operands) - attrs.num_carries;
  int64_t output_count = std::ssize(results) - attrs.num_carries;
  std::copy(op.operands.begin() + input_count, op.operands.end(), results.begin() + output_count);
  for (int64_t step = 0; step < length; ++step) {
    int64_t index = attrs.is_reverse ? length - 1 - step : step;
    std::vector<Literal> arguments;
    for (int64_t i = 0; i < input_count; ++i) {
      Dims row_dims = op.dims(i);
      row_dims.erase(row_dims.begin() + along);
      arguments.push_back(Take(op.operands[i], RowPositions(op.dims(i), along, index), row_dims));
    }
    arguments.insert(arguments.end(), results.begin() + output_count, results.end());
    Literal value = op.caller.Call(attrs.to_apply, std::move(arguments));
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      const Literal& part = value.shape().is_tuple() ? value.elements()[i] : value;
      if (i >= output_count) {
        results[i] = part;
      } else {
        Put(results[i], RowPositions(results[i].shape().dims, along, index), part);
      }
    }
  }
  return op.Pack(std::move(results));
}

Literal BatchNorm(const Op& op) {
  const auto& attrs = op.attrs<BatchNormAttrs>();
  Opcode opcode = op.instruction.opcode;
  std::vector<std::vector<double>> in;
  for (const Literal& operand : op.operands) in.push_back(ReadValues<double>(operand));
  const std::vector<double>&x = in[0], &scale = in[1];
  // An array like x, and two values for each feature.
  std::vector<std::vector<double>> out = {x, scale, scale};
  for (size_t f = 0; f < scale.size(); ++f) {
    Dims batch = RowPositions(op.dims(0), attrs.feature_index, f);
    auto sum = [&](auto term) {
      double total = 0;
      for (int64_t i : batch) total += term(i);
      return total;
    };
    auto n = static_cast<double>(batch.size());
    double mean = 0, variance = 0;
    if (opcode == kBatchNormTraining) {
      mean = out[1][f] = sum([&](int64_t i) { return x[i]; }) / n;
      variance = out[2][f] = sum([&](int64_t i) { return (x[i] - mean) * (x[i] - mean); }) / n;
    } else {
      size_t first = opcode == kBatchNormGrad ? 2 : 3;
      mean = in[first][f];
      variance = in[first + 1][f];
    }
    double deviation = std::sqrt(variance + attrs.epsilon);
    auto normalized = [&](int64_t i) { return (x[i] - mean) / deviation; };
    if (opcode != kBatchNormGrad) {
      for (int64_t i : batch) out[0][i] = normalized(i) * scale[f] + in[2][f];
      continue;
    }
    const std::vector<double>& grad = in[4];
    out[1][f] = sum([&](int64_t i) { return grad[i] * normalized(i); });
    out[2][f] = sum([&](int64_t i) { return grad[i]; });
    for (int64_t i : batch) {
      out[0][i] = (grad[i] - (out[2][f] + normalized(i) * out[1][f]) / n) * scale[f] / deviation;
    }
  }
  std::vector<Literal> results;
  for (const Shape& shape : op.shape().Leaves()) {
    results.push_back(RoundValues(shape, out[results.size()]));
  }
  return op.Pack(std::move(results));
}

}  // namespace xjitc::interpreter
