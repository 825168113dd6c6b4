// The running results of one reduction of a nest, in registers.

#pragma once

#include "codegen/emit/nest_evaluator.h"

namespace xjitc {

class Accumulator {
 public:
  enum class Start : uint8_t {
    kInitial,  // With the reduction's initial values.
    kEmpty,    // As one of several partial results, which must not count those again.
  };

  Accumulator(NestEvaluator& at, NodeId reduce, int lanes, Start start);

  // Adds what the point contributes. With `across`, the lanes of `at` are terms of one result:
  // those that it lacks or has masked are left alone.
  void Add(NestEvaluator& at, bool across) const;
  // Adds a partial result.
  void Add(const NestEvaluator& at, const Values& terms, Value active = {}) const;
  Values Get() const;
  // Combines the first `count` lanes into `kept`, a power of two.
  Values Fold(const NestEvaluator& at, int count, int kept) const;

  // Where the lanes hold `rows` runs of `width` results, combines those into a vector of `lanes`.
  Values FoldRows(const NestEvaluator& at, int rows, int width, int lanes) const;

 private:
  // Takes `after` in the `active` lanes, or `terms` if those are the first.
  void Update(const Values& after, const Values& terms, Value active) const;

  NodeId reduce_;
  int lanes_;
  std::vector<Variable> values_;
  std::optional<Variable> is_empty_;  // Where no identity is known.
};

}  // namespace xjitc
