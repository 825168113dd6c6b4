#include "compiler/shared_weights.h"

#include "passes/common/traversal.h"

namespace xjitc {
namespace {

// The positions among the module's flat arguments of those that a result may overwrite.
Dims DonatedArrays(const Module& module) {
  Shape parameters = module.entry().TupleOf(module.entry().Parameters());
  Dims positions;
  for (const InputOutputAlias& alias : module.aliases) {
    positions =
        Join(positions, parameters.FlatPositions(Join({alias.parameter}, alias.parameter_index)));
  }
  return positions;
}

}  // namespace

SharedWeights::SharedWeights(const std::vector<PlacedGroup>& entries) {
  std::vector<Shape> shapes;
  for (const PlacedGroup& entry : entries) {
    for (size_t i = 0; i < entry.plan.weight_keys.size(); ++i) {
      const std::string& key = entry.plan.weight_keys[i];
      if (!numbers_.try_emplace(key, weights_.size()).second) continue;
      weights_.push_back({key, entry.plan.supplied[i]});
      shapes.push_back(weights_.back().array.shape);
    }
  }
  layouts_ = WeightLayouts(shapes);
  // A layout is of a whole array, for a module that is still to be fused and that only reads it.
  for (const auto& [group, plan, name] : entries) {
    for (size_t m = 0; m < plan.modules.size(); ++m) {
      const Module& module = group.modules[m];
      Dims donated = DonatedArrays(module);
      bool is_fused = HasKernels(module);
      for (auto [parameter, weight] : ParametersOf(plan, m)) {
        const Shape& shape = shapes[weight];
        const Binding& binding = plan.modules[m].arguments[parameter];
        if (binding.size_bytes != shape.size_bytes() ||
            plan.supplied[binding.array - plan.arguments.size()].shape != shape ||
            IsComplex(shape.type) || Contains(donated, parameter) || is_fused) {
          layouts_.KeepPlain(weight);
        }
      }
    }
  }
}

WeightLayouts::Parameters SharedWeights::ParametersOf(const Plan& plan, size_t module) const {
  WeightLayouts::Parameters parameters;
  const std::vector<Binding>& bindings = plan.modules[module].arguments;
  for (int64_t i = 0; i < std::ssize(bindings); ++i) {
    int64_t supplied = bindings[i].array - std::ssize(plan.arguments);
    if (supplied >= 0 && supplied < std::ssize(plan.weight_keys))
      parameters[i] = numbers_.at(plan.weight_keys[supplied]);
  }
  return parameters;
}

std::vector<StoredWeight> SharedWeights::Finish() && {
  for (int64_t i = 0; i < std::ssize(weights_); ++i) weights_[i].layout = layouts_[i];
  AssignOffsets(weights_);
  return std::move(weights_);
}

}  // namespace xjitc
