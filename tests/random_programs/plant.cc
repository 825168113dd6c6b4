#include "tests/random_programs/plant.h"

#include <iostream>

#include "ir/reference/interpreter.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/rewrite.h"
#include "tests/random_programs/jitter.h"
#include "tests/random_programs/judge.h"
#include "tests/random_programs/random.h"

namespace xjitc::random_programs {
namespace {

constexpr int kLeastPercent = 95;
constexpr int kLeastOfEachKind = 20;

// Each of these gives a wrong value of the shape of `x`, if it applies.

std::optional<Tensor> SwapEqualDimensions(Tensor x) {
  Dims order = Sequence(0, x.rank());
  for (int64_t a = 0; a < x.rank(); ++a) {
    for (int64_t b = 0; b < a; ++b) {
      if (x.dim(a) != x.dim(b) || x.dim(a) == 1) continue;
      std::swap(order[a], order[b]);
      return Transpose(x, order);
    }
  }
  return std::nullopt;
}

Tensor Flat(Tensor x) { return Reshape(x, {x.shape().element_count()}); }

std::optional<Tensor> ReadOneFurther(Tensor x) {
  Tensor flat = Flat(x);
  Tensors parts = {SliceInDim(flat, 0, 1, flat.dim(0)), SliceInDim(flat, 0, 0, 1)};
  return Reshape(Concatenate(parts, 0), x.dims());
}

std::optional<Tensor> SkipTheLastElement(Tensor x) {
  Tensor flat = Flat(x);
  Tensors parts = {SliceInDim(flat, 0, 0, flat.dim(0) - 1), SliceInDim(flat, 0, 0, 1)};
  return Reshape(Concatenate(parts, 0), x.dims());
}

std::optional<Tensor> TakeAnotherOp(Tensor x) {
  constexpr std::pair<Opcode, Opcode> kMixUps[] = {{kAdd, kSubtract},    {kSubtract, kAdd},
                                                   {kMaximum, kMinimum}, {kMinimum, kMaximum},
                                                   {kMultiply, kAdd},    {kAnd, kOr}};
  const auto* mix_up = std::ranges::find(kMixUps, x.opcode(), &std::pair<Opcode, Opcode>::first);
  if (mix_up == std::end(kMixUps) || (x.type() == kPred && x.opcode() != kAnd)) return std::nullopt;
  return Binary(mix_up->second, x.operand(0), x.operand(1));
}

// By a thousand units in the last place.
std::optional<Tensor> LosePrecision(Tensor x) {
  if (x.type() != kF32 && x.type() != kF64) return std::nullopt;
  return x * (1 + (x.type() == kF32 ? 0x1p-13 : 0x1p-42));
}

struct ErrorKind {
  const char* name;
  std::optional<Tensor> (*plant)(Tensor x);
  int planted = 0;
  int caught = 0;
};

// Puts the error into the first op of the entry that suits it, after skipping `skipped` that do.
bool Plant(const ErrorKind& kind, int64_t skipped, Module& module) {
  bool is_planting = false;  // The rule also sees the ops that it builds.
  return RewriteComputation(module, module.entry_id, [&](Tensor op) -> std::optional<Tensor> {
    bool is_plain =
        op.shape().is_array() && op.shape().dynamic_mask == 0 && op.shape().element_count() > 1;
    if (is_planting || skipped < 0 || !is_plain || op.opcode() == kParameter) return std::nullopt;
    is_planting = true;
    std::optional<Tensor> wrong = kind.plant(op);
    is_planting = false;
    return wrong && skipped-- == 0 ? wrong : std::nullopt;
  });
}

// NaNs count as equal, and so do zeros.
bool Differ(const std::vector<Literal>& want, const std::vector<Literal>& got) {
  for (size_t a = 0; a < want.size(); ++a) {
    Literal w = AsParts(want[a]);
    Literal g = AsParts(got[a]);
    for (int64_t i = 0; i < w.shape().element_count(); ++i) {
      double x = w.GetDouble(i);
      double y = g.GetDouble(i);
      if (x != y && !(std::isnan(x) && std::isnan(y))) return true;
    }
  }
  return false;
}

void TryOnce(ErrorKind& kind, const Module& module, uint64_t seed) {
  Module wrong = module;
  if (!Plant(kind, static_cast<int64_t>(seed % 4), wrong) && !Plant(kind, 0, wrong = module))
    return;
  std::vector<Literal> arguments = RandomArguments(module, seed);
  std::vector<Literal> want = Interpret(module, arguments).value();
  std::vector<Literal> got = Interpret(wrong, arguments).value();
  if (!Differ(want, got)) return;
  ++kind.planted;
  if (FindWrongElement(module, arguments, want, got)) {
    ++kind.caught;
  } else {
    std::cout << "missed in program " << seed << ": " << kind.name << std::endl;
  }
}

}  // namespace

bool JudgeIsStrong(uint64_t first_seed, uint64_t count, const GeneratorOptions& options) {
  ErrorKind kinds[] = {{"a transpose that keeps the shape", SwapEqualDimensions},
                       {"another op", TakeAnotherOp},
                       {"lost precision", LosePrecision},
                       {"an index that is one too large", ReadOneFurther},
                       {"a wrong last element", SkipTheLastElement}};
  for (uint64_t seed = first_seed; seed < first_seed + count; ++seed) {
    Module module = GenerateProgram(seed, options);
    // The kinds that apply most often wait for the others.
    for (ErrorKind& kind : kinds) {
      if (kind.planted <= kinds[0].planted + kLeastOfEachKind / 2) TryOnce(kind, module, seed);
    }
  }
  bool is_strong = true;
  for (const ErrorKind& kind : kinds) {
    std::cout << kind.name << ": " << kind.caught << " of " << kind.planted << " caught"
              << std::endl;
    is_strong &=
        kind.planted >= kLeastOfEachKind && 100 * kind.caught >= kLeastPercent * kind.planted;
  }
  return is_strong;
}

}  // namespace xjitc::random_programs
