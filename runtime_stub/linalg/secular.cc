#include "runtime_stub/linalg/secular.h"

#include "runtime_stub/linalg/scalar.h"

namespace xjitc_v2::linalg {
namespace {

// About four are usual. At worst, each gains one bit.
constexpr int kMaxSteps = 200;
constexpr int kLanes = 4;

// Calls `step(i, lane)` for each i, in a way that lets the lanes share instructions.
XJITC_INLINE void ForEachInLanes(int64_t begin, int64_t end, auto step) {
  for (; begin + kLanes <= end; begin += kLanes) {
    XJITC_UNROLL for (int lane = 0; lane < kLanes; ++lane) step(begin + lane, lane);
  }
  for (; begin < end; ++begin) step(begin, 0);
}

// Some of the equation's terms, at one point.
struct Terms {
  double sum;
  double slope;
};

Terms SumTerms(const SecularEquation& equation, int64_t begin, int64_t end, Root at) {
  double sums[kLanes] = {};
  double slopes[kLanes] = {};
  ForEachInLanes(begin, end, [&](int64_t i, int lane) {
    double element = equation.z[i] / at.DistanceTo(equation.poles[i]);
    sums[lane] += element * equation.z[i];
    slopes[lane] += element * element;
  });
  return {(sums[0] + sums[2]) + (sums[1] + sums[3]),
          (slopes[0] + slopes[2]) + (slopes[1] + slopes[3])};
}

// The terms on each side are taken for a constant and one pole, of the same value and slope. The
// near pole is at 0, the far one at `gap`. Gives the root of that (Li, LAPACK working note 89).
double Improve(double offset, Terms near, Terms far, double gap) {
  double distance = gap - offset;
  double constant = 1 + (near.sum + offset * near.slope) + (far.sum - distance * far.slope);
  double near_weight = offset * offset * near.slope;
  double far_weight = distance * distance * far.slope;
  if (far_weight == 0) return near_weight / constant;
  // As a share t of the gap, it solves a t^2 - b t + near_weight = 0.
  double a = constant * gap;
  double b = a + near_weight + far_weight;
  double difference = a + far_weight - near_weight;
  double root = std::sqrt(difference * difference + 4 * near_weight * far_weight);
  return gap * (b > 0 ? 2 * near_weight / (b + root) : (b - root) / (2 * a));
}

}  // namespace

Root SecularEquation::FindRoot(int64_t i, double roundoff) const {
  bool is_last = i + 1 == size;
  double gap = is_last ? 0 : poles[i + 1] - poles[i];
  for (int64_t j = 0; is_last && j < size; ++j) gap += 2 * z[j] * z[j];
  Root root = {poles[i], gap / 2};
  double low = 0;
  double high = gap;
  for (int step = 0; step < kMaxSteps; ++step) {
    Terms left = SumTerms(*this, 0, i + 1, root);
    Terms right = SumTerms(*this, i + 1, size, root);
    double value = 1 + left.sum + right.sum;
    if (step == 0 && value < 0 && !is_last) {
      root = {poles[i + 1], -gap / 2};
      high = 0;
    }
    (value < 0 ? low : high) = root.offset;
    double next = root.offset > 0 ? Improve(root.offset, left, right, gap)
                                  : Improve(root.offset, right, left, -gap);
    bool is_inside = low < next && next < high;
    if (std::abs(value) <= 8 * roundoff * (1 - left.sum + right.sum))
      return is_inside ? Root{root.pole, next} : root;
    if (!is_inside) next = (low + high) / 2;
    if (next == low || next == high) break;
    root.offset = next;
  }
  return root;
}

// Loewner's formula, with its factors paired so that the product stays in range.
double SecularEquation::FitWeight(int64_t i, const Root* roots) const {
  double products[kLanes] = {-roots[i].DistanceTo(poles[i]), 1, 1, 1};
  auto multiply = [&](int64_t j, int lane) {
    products[lane] *= roots[j].DistanceTo(poles[i]) / (poles[i] - poles[j]);
  };
  ForEachInLanes(0, i, multiply);
  ForEachInLanes(i + 1, size, multiply);
  return std::copysign(std::sqrt((products[0] * products[2]) * (products[1] * products[3])), z[i]);
}

double SecularEquation::SquaredLength(Root root) const {
  return SumTerms(*this, 0, size, root).slope;
}

}  // namespace xjitc_v2::linalg
