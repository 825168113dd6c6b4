// Gives each weight and each large constant of a program one layout, which serves all its entries.
//
// The product with the fewest rows chooses, because it gains the most. No op changes: each reads a
// view that undoes the layout, and fusion dissolves that view into its addresses.

#pragma once

#include <map>

#include "absl/container/flat_hash_map.h"
#include "ir/program/weights.h"
#include "ir/rewrite/builder.h"
#include "ir/target/target.h"

namespace xjitc {

// With more rows than this, a kernel's own packing costs next to nothing.
inline constexpr int64_t kMaxRowsToPack = 256;
inline constexpr int64_t kMinElementsToPack = 256;

// The array of `shape` that `stored` holds.
Tensor UndoLayout(Tensor stored, const WeightLayout& layout, const Shape& shape);

class WeightLayouts {
 public:
  // For some parameters of a module's entry, which of the weights each is.
  using Parameters = std::map<int64_t, int64_t>;

  // `shapes` are those of the weights that come from a file.
  explicit WeightLayouts(const std::vector<Shape>& shapes = {});

  // First for every module, once it is simplified.
  void Survey(Module& module, const Parameters& parameters, const Target& target);
  void KeepPlain(int64_t weight) { weights_[weight] = {.rows = 0}; }
  // And then for each of them.
  void Apply(Module& module, const Parameters& parameters, const Target& target);

  const WeightLayout& operator[](int64_t weight) const { return weights_[weight].layout; }

 private:
  struct Weight {
    WeightLayout layout;
    int64_t rows = INT64_MAX;  // Of the product that chose it.
    Literal value;             // Of a constant, until it is laid out.
    bool is_laid_out = false;
  };
  // By computation, the instructions that are weights, or that hand one on through control flow.
  using Sources = std::map<ComputationId, std::map<InstId, int64_t>>;

  Sources FindSources(Module& module, const Parameters& parameters, const Target& target);
  const Literal& StoredValue(int64_t weight);

  std::vector<Weight> weights_;
  int64_t file_weight_count_;
  // The constants by their bytes, their type, and the machine that reads them.
  absl::flat_hash_map<std::tuple<absl::string_view, ElementType, std::string>, int64_t> constants_;
  std::vector<Literal> originals_;  // Keeps those bytes.
};

}  // namespace xjitc
