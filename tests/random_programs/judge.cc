#include "tests/random_programs/judge.h"

#include <algorithm>
#include <cmath>

#include "tests/random_programs/jitter.h"

namespace xjitc::random_programs {
namespace {

constexpr int kSamples = 400;
// A quotient of rounding errors has no bound, so it takes far more samples to reach its rare
// values.
constexpr int kSamplesNearPoles = 20'000;
constexpr double kSpreadOfPole = 1000;

// An element that is not the interpreter's, and what the jittered runs have given for it.
struct Suspect {
  size_t array;
  int64_t index;
  double spread = 0;  // The furthest from the interpreter's value.
};

// Whether `sample`, with those before it, explains why `got` is not `want`.
bool Explains(const Literal& sample, const Literal& want, const Literal& got, Suspect& suspect) {
  int64_t i = suspect.index;
  if (sample.GetBits(i) == want.GetBits(i)) return false;
  if (!IsFloat(want.shape().type) || sample.GetBits(i) == got.GetBits(i)) return true;
  double distance = std::fabs(sample.GetDouble(i) - want.GetDouble(i));
  if (std::isnan(sample.GetDouble(i)) && std::isnan(want.GetDouble(i))) return false;
  if (!std::isfinite(distance)) return true;
  suspect.spread = std::max(suspect.spread, distance);
  // An element that moves by as much as its own size could be anything.
  if (suspect.spread > 0 && 2 * suspect.spread >= std::fabs(want.GetDouble(i))) {
    if (!std::isfinite(got.GetDouble(i))) return true;
  }
  return std::fabs(got.GetDouble(i) - want.GetDouble(i)) <= 2 * suspect.spread;
}

std::string ElementText(const Literal& array, int64_t i) {
  if (IsFloat(array.shape().type)) return absl::StrFormat("%.17g", array.GetDouble(i));
  return absl::StrFormat("%d", array.GetInteger(i));
}

}  // namespace

std::optional<std::string> FindWrongElement(const Module& module,
                                            const std::vector<Literal>& arguments,
                                            const std::vector<Literal>& want,
                                            const std::vector<Literal>& got) {
  std::vector<Literal> wanted, given;
  std::vector<Suspect> suspects;
  for (size_t a = 0; a < want.size(); ++a) {
    const Literal& w = wanted.emplace_back(AsParts(want[a]));
    const Literal& g = given.emplace_back(AsParts(got[a]));
    if (w == g) continue;
    for (int64_t i = 0, count = w.shape().element_count(); i < count; ++i) {
      if (w.GetBits(i) == g.GetBits(i)) continue;
      if (!std::isnan(w.GetDouble(i)) || !std::isnan(g.GetDouble(i))) suspects.push_back({a, i});
    }
  }
  auto is_near_pole = [&](const Suspect& s) {
    return s.spread > kSpreadOfPole * (1 + std::fabs(wanted[s.array].GetDouble(s.index)));
  };
  for (int seed = 0; seed < kSamplesNearPoles && !suspects.empty(); ++seed) {
    if (seed == kSamples && !std::ranges::all_of(suspects, is_near_pole)) break;
    std::vector<Literal> samples = InterpretWithJitter(module, arguments, seed);
    for (Literal& sample : samples) sample = AsParts(sample);
    std::vector<Suspect> left;
    for (Suspect& s : suspects) {
      if (!Explains(samples[s.array], wanted[s.array], given[s.array], s)) left.push_back(s);
    }
    suspects = std::move(left);
  }
  if (suspects.empty()) return std::nullopt;
  auto [a, i, spread] = suspects[0];
  return absl::StrFormat("%d wrong; element %d of result %d, %s, is %s, not %s (+- %g)",
                         suspects.size(), i, a, want[a].shape().ToString(),
                         ElementText(given[a], i), ElementText(wanted[a], i), 2 * spread);
}

}  // namespace xjitc::random_programs
