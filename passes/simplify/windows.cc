// Simplifies `reduce-window`. A large window is taken in two steps, which neighbours then share.

#include <cmath>

#include "ir/analysis/cumulative.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/rules.h"

namespace xjitc {
namespace {

// The step between costs about as much as so many more elements in each window.
constexpr double kElementsOfStep = 8;
constexpr int64_t kMinElements = 1024;

Tensor WithWindow(Tensor op, Tensor x, Window window) {
  ReduceWindowAttrs attrs = {std::move(window), op.attrs<ReduceWindowAttrs>().to_apply};
  return op.builder().Op(kReduceWindow, {x, op.operand(1)}, attrs);
}

// reduce-window(pad(x, initial), initial) => reduce-window(x, initial), with padding of its own.
std::optional<Tensor> FoldPadIntoWindow(Tensor op) {
  Tensor padded = op.operand(0);
  if (padded.opcode() != kPad || !Same(padded.operand(1), op.operand(1))) return std::nullopt;
  // Some reducers can tell padding, which they skip, from the initial value.
  std::optional<Opcode> combiner = MatchCombiner(Reducer(op));
  bool is_sum = combiner == kAdd && IsNumber(op.operand(1), 0);
  if (!is_sum && combiner != kMaximum && combiner != kMinimum) return std::nullopt;
  ReduceWindowAttrs attrs = op.attrs<ReduceWindowAttrs>();
  for (int64_t d = 0; d < op.rank(); ++d) {
    if (!AbsorbPadding(attrs.window[d], padded.attrs<PadAttrs>().padding[d])) return std::nullopt;
  }
  return op.builder().Op(kReduceWindow, {padded.operand(0), op.operand(1)}, attrs);
}

bool CanSplit(Tensor op) {
  return StartsFromIdentity(op) && ElementCount(op) >= kMinElements &&
         !MatchCumulative(op.builder().computation(), op.instruction());
}

// A window of m x n => one of m x 1, then one of 1 x n.
std::optional<Tensor> SplitDimensions(Tensor op) {
  Window rest = op.attrs<ReduceWindowAttrs>().window;
  double size = 1;
  for (const WindowDimension& window : rest) size *= static_cast<double>(window.size);
  auto d = std::ranges::find_if(rest, [](auto& window) { return window.size > 1; }) - rest.begin();
  if (d == op.rank()) return std::nullopt;
  Window first(op.rank());
  std::swap(first[d], rest[d]);
  Dims between = op.operand(0).dims();
  between[d] = op.dim(d);
  double growth = static_cast<double>(Product(between)) / static_cast<double>(ElementCount(op));
  auto length = static_cast<double>(first[d].size);
  if (length == size || growth * (length + kElementsOfStep) + size / length >= size ||
      !CanSplit(op))
    return std::nullopt;
  return WithWindow(op, WithWindow(op, op.operand(0), first), rest);
}

// A window of m n + r in one dimension => one of m, then one of n that are m apart, and r more.
std::optional<Tensor> SplitLength(Tensor op) {
  const Window& whole = op.attrs<ReduceWindowAttrs>().window;
  auto d =
      std::ranges::find_if(whole, [](auto& window) { return window.size > 1; }) - whole.begin();
  if (d == op.rank() || std::ranges::count(whole, WindowDimension()) != op.rank() - 1)
    return std::nullopt;
  const WindowDimension old = whole[d];
  auto run = static_cast<int64_t>(std::sqrt(static_cast<double>(old.size)));
  int64_t runs = old.size / run, left = old.size % run;
  Tensor x = op.operand(0);
  int64_t padded = x.dim(d) + old.padding_low + old.padding_high;
  double growth = static_cast<double>(padded) / static_cast<double>(op.dim(d));
  if (old.base_dilation != 1 || old.window_dilation != 1 || !CanSplit(op) ||
      growth * (static_cast<double>(run) + 2 * kElementsOfStep) >=
          static_cast<double>(old.size - runs - left)) {
    return std::nullopt;
  }
  auto along = [&](Tensor y, WindowDimension own) {
    Window window(op.rank());
    window[d] = own;
    return WithWindow(op, y, window);
  };
  Tensor of_runs = along(x, {run, 1, old.padding_low, old.padding_high - left});
  Tensor result = along(of_runs, {.size = runs, .stride = old.stride, .window_dilation = run});
  if (left == 0) return result;
  Tensor rest = along(x, {left, old.stride, old.padding_low - runs * run, old.padding_high});
  return Binary(*MatchCombiner(Reducer(op)), result, rest);
}

}  // namespace

std::optional<Tensor> SimplifyWindows(Tensor op) {
  if (op.opcode() != kReduceWindow || !op.shape().is_array()) return std::nullopt;
  return FirstOf(op, FoldPadIntoWindow, SplitDimensions, SplitLength);
}

}  // namespace xjitc
