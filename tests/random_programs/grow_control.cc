// Steps that add a loop, a branch or a call, and grow the computations inside.

#include <algorithm>

#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/values.h"
#include "passes/common/fusions.h"
#include "tests/random_programs/grower.h"

namespace xjitc::random_programs {
namespace {

constexpr int kMaxDepth = 2;

}  // namespace

// `x` and some other values, perhaps with repeats.
Tensors Grower::Captured(Tensor x) {
  Tensors captured = {x};
  for (int64_t i = random_.Between(0, 3); i > 0; --i) {
    captured.push_back(random_.Percent(40) ? Like(x) : Recent());
  }
  return captured;
}

// A value of `shape` that depends on the latest steps.
Tensor Grower::Newest(const Shape& shape) {
  Tensors unused = Unused();
  Tensor newest = Fit(unused.empty() ? Recent() : unused.back(), shape.type, shape.dims);
  if (unused.size() < 2) return newest;
  return Mix(newest, Fit(unused.end()[-2], shape.type, shape.dims));
}

// Parts of a loop's state stay, trade places, are updated in place or are made anew.
Tensors Grower::NextState(const Tensors& state) {
  Grow(random_.Between(1, 4));
  Tensors next;
  for (Tensor part : state) {
    Tensor other = random_.OneOf(state);
    if (random_.Percent(20)) {
      next.push_back(other.shape() == part.shape() ? other : part);
    } else if (part.rank() > 0 && part.shape().element_count() > 0 && random_.Percent(40)) {
      next.push_back(Keep(random_.Percent(75) ? UpdateStep(part) : ScatterStep(part)));
    } else if (random_.Percent(50)) {
      next.push_back(Mix(part, Newest(part.shape())));
    } else {
      next.push_back(Newest(part.shape()));
    }
  }
  return next;
}

// The state starts with a counter and its limit.
Tensor Grower::LoopStep(Tensor x) {
  if (depth_ == kMaxDepth) return x;
  int64_t start = random_.OneOf({0, 0, 0, 1, -2}), step = random_.OneOf({1, 1, 1, 2, -1});
  int64_t trips = random_.Between(0, depth_ == 0 && theme_.max_elements <= 1000 ? 12 : 3);
  ElementType type = random_.Percent(80) ? kS32 : random_.OneOf({kS8, kS64});
  bool is_counted = random_.Percent(65);
  Tensors state = {Scalar(builder_, type, start)};
  state.push_back(is_counted ? Scalar(builder_, type, 0) : Operand(type, {}));
  for (Tensor value : Captured(x)) state.push_back(value);
  state = While(
      state,
      [&](const Tensors& s) {
        int64_t end = start + trips * step;
        Tensor goes_on = step > 0 ? s[0] < end : s[0] > end;
        if (random_.Percent(15)) goes_on = Ne(end, s[0]);
        if (random_.Percent(15)) goes_on = step > 0 ? s[0] <= end : end <= s[0];
        return is_counted ? goes_on : goes_on & Ne(s[0], s[1]);
      },
      [&](const Tensors& s) {
        Tensors carried(s.begin() + 2, s.end()), seen = {s[0]};
        seen.insert(seen.end(), carried.begin(), carried.end());
        Tensors next = Grower(theme_, s[0].builder(), depth_ + 1, seen).NextState(carried);
        next.insert(next.begin(), {s[0] + step, s[1]});
        return next;
      });
  for (Tensor result : state) {
    if (random_.Percent(60)) Keep(result);
  }
  return state[2];
}

// As JAX writes `scan`: each turn reads a row of the input, and writes one of the output.
Tensor Grower::ScanStep(Tensor x) {
  if (depth_ == kMaxDepth) return x;
  x = WithRank(x, 1);
  Dims order = Sequence(0, x.rank());
  if (x.rank() > 2 && random_.Percent(50)) std::swap(order[0], order[1]);  // As under a `vmap`.
  x = Transpose(x, order);
  int64_t length = std::min<int64_t>(x.dim(0), depth_ == 0 ? 20 : 3);
  Dims row_dims(x.dims().begin() + 1, x.dims().end());
  Dims output_dims = Join({random_.Percent(80) ? length : length + 1}, row_dims);
  Tensor output = random_.Percent(70) ? Full(builder_, x.type(), output_dims, 0) : x;
  Tensors state = {x, output, Operand(x.type(), row_dims), Recent()};
  // A gradient saves a second output, which may repeat the first or be the same on each trip.
  bool saves = random_.Percent(30);
  if (saves) state = Join(state, {output, Like(state[2])});
  bool is_reverse = random_.Percent(25);
  state = For(length, state, [&](Tensor counter, Tensors s) {
    Tensor index = is_reverse ? (length - 1) - counter : counter;
    Tensor row = Reshape(DynamicSliceInDim(s[random_.Percent(85) ? 0 : 1], 0, index, 1), row_dims);
    Tensor mixed = Mix(s[2], row);
    // Work on the row alone can be done for all turns at once.
    Tensors seen =
        random_.Percent(50) ? Tensors{counter, s[3], s[2], mixed} : Tensors{counter, s[3], row};
    Grower body(theme_, counter.builder(), kMaxDepth, seen);
    body.Grow(random_.Between(0, 4));
    Tensor result = body.Keep(body.Newest(row.shape()));
    s[2] = random_.Percent(50) ? result : Mix(mixed, result);
    Tensor written = Reshape(random_.Percent(50) ? result : s[2], Join({1}, row_dims));
    s[1] = DynamicUpdateSliceInDim(s[1], written, 0, index);
    if (!saves) return s;
    Tensor saved = random_.Percent(40) ? written : Reshape(Mix(s[5], s[5]), written.dims());
    s[4] = DynamicUpdateSliceInDim(s[4], saved, 0, random_.Percent(80) ? index : counter);
    return s;
  });
  if (saves) {
    Keep(For(length, {state[2], state[4]}, [&](Tensor counter, Tensors s) {
      s[0] = Mix(s[0], Reshape(DynamicSliceInDim(s[1], 0, (length - 1) - counter, 1), row_dims));
      return s;
    })[0]);
  }
  if (random_.Percent(60)) Keep(state[2]);
  return Transpose(state[1], order);
}

Tensor Grower::ConditionalStep(Tensor x) {
  if (depth_ == kMaxDepth) return x;
  bool is_binary = random_.Percent(60);
  Tensors operands = {is_binary ? Operand(kPred, {}) : Index(kS32, {}, 2)};
  Tensors state = Captured(x);
  ConditionalAttrs attrs;
  for (int64_t i = is_binary ? 2 : random_.Between(1, 4); i > 0; --i) {
    Tensors inputs = state;
    if (random_.Percent(30)) inputs[0] = Like(x);
    operands.push_back(MakeTuple(builder_, inputs));
    Builder branch(builder_.module(), "branch");
    Tensors results = Untuple(branch.Parameter(operands.back().shape()));
    if (random_.Percent(80))
      results = Grower(theme_, branch, depth_ + 1, results).NextState(results);
    attrs.branches.push_back(branch.Finish(MakeTuple(branch, results)));
  }
  return KeepAll(builder_.Op(kConditional, operands, attrs));
}

Tensor Grower::CallStep(Tensor x) {
  if (random_.Percent(30)) return builder_.Op(random_.OneOf({kOptBarrier, kCopy}), {x});
  if (depth_ == kMaxDepth) return x;
  Tensors arguments = Captured(x), parameters;
  Builder callee(builder_.module(), "callee");
  for (Tensor argument : arguments) parameters.push_back(callee.Parameter(argument.shape()));
  Grower body(theme_, callee, depth_ + 1, parameters);
  body.Grow(random_.Between(1, 4));
  ComputationId id = callee.Finish(MakeTuple(callee, body.Results()));
  return KeepAll(builder_.Op(kCall, arguments, CallAttrs{.to_apply = id}));
}

void Grower::GrowKernel() {
  Builder kernel(builder_.module(), "kernel");
  Grower body(theme_, kernel, /*depth=*/0);
  body.Grow(random_.Between(1, 4));
  Tensors results = body.Results();
  if (results.size() > 2 && random_.Percent(70)) results.erase(results.begin(), results.end() - 2);
  ComputationId id = kernel.Finish(Pack(results));
  Computation& computation = builder_.module()[id];
  RemoveDeadInstructions(builder_.module(), computation);
  Tensors arguments;
  for (InstId parameter : computation.Parameters()) {
    arguments.push_back(builder_.Parameter(computation[parameter].shape));
  }
  Instruction fusion = {.opcode = kFusion,
                        .shape = computation.result_shape(),
                        .attrs = FusionAttrs{FusionKind::kLoop, id},
                        .backend_config = kNoChoices};
  for (Tensor result : Unpack(builder_.Copy(fusion, arguments))) Keep(result);
}

// A few ops many times over, as in an unrolled loop. Whatever grows in the compiler with each round
// then grows far.
Tensor Grower::RepeatStep(Tensor x) {
  if (depth_ > 0) return x;
  Builder callee(builder_.module(), "round");
  Tensor input = callee.Parameter(x.shape());
  Grower body(theme_, callee, kMaxDepth, {input});
  body.Grow(random_.Between(1, 3));
  Tensor output = body.Newest(x.shape());
  CallAttrs round = {.to_apply = callee.Finish(random_.Percent(50) ? Mix(input, output) : output)};
  for (int64_t i = random_.Between(3, theme_.max_elements > 3000 ? 6 : 24); i > 0; --i) {
    x = builder_.Op(kCall, {x}, round);
  }
  return x;
}

}  // namespace xjitc::random_programs
