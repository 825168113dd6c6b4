#include "tests/random_programs/generate.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "tests/random_programs/grower.h"

namespace xjitc::random_programs {
namespace {

ElementType ChooseType(Random& random, const GeneratorOptions& options) {
  if (random.Percent(55)) return random.OneOf({kF32, kF32, kS32});
  if (!options.rare_types || random.Percent(80)) {
    return random.OneOf({kPred, kS8, kS16, kS64, kU8, kU16, kU32, kU64, kBF16, kF16, kF64, kF64});
  }
  return random.OneOf({kS2, kS4, kU2, kU4, kF4E2M1FN, kF8E3M4, kF8E4M3, kF8E4M3FN, kF8E4M3FNUZ,
                       kF8E4M3B11FNUZ, kF8E5M2, kF8E5M2FNUZ, kF8E5M3FNU, kC64, kC64, kC128});
}

// Sizes crowd around the widths of vectors and tiles, where tails begin and end.
int64_t ChooseSize(Random& random, int64_t max_elements) {
  if (random.Percent(2)) return 0;
  if (random.Percent(max_elements > 10'000 ? 20 : 50)) return random.Between(1, 7);
  if (random.Percent(25)) return random.Between(8, 100);
  int64_t power = int64_t{8} << random.Below(max_elements > 10'000 ? 10 : 5);
  return power + random.OneOf({-1, 0, 0, 0, 1, 3});
}

Theme ChooseTheme(uint64_t seed, const GeneratorOptions& options) {
  Theme theme = {.random = Random(seed)};
  Random& random = theme.random;
  theme.max_elements = random.Percent(75)   ? random.OneOf({200, 1000, 3000})
                       : random.Percent(80) ? 20'000
                                            : 300'000;
  if (options.elements > 0) theme.max_elements = options.elements;
  bool is_model = random.Percent(theme.max_elements > 10'000 ? 50 : 10);
  for (int64_t i = random.Between(1, 3); i > 0; --i)
    theme.types.push_back(ChooseType(random, options));
  if (is_model) theme.types = {random.OneOf({kF32, kF32, kF32, kF32, kBF16, kF16, kF64, kS8})};
  for (int64_t i = random.Between(2, 5); i > 0; --i) {
    theme.sizes.push_back(ChooseSize(random, theme.max_elements));
  }
  if (random.Percent(4)) {  // Many short dimensions, as in a quantum circuit or a tensor network.
    theme.sizes = {2, 2, 2, random.Between(1, 3)};
    theme.max_rank = 14;
  } else if (random.Percent(10)) {  // Tall arrays with a few columns, as of points or features.
    int64_t width = random.Between(2, random.OneOf({7, 13, 40}));
    int64_t height = random.Between(64, std::max<int64_t>(theme.max_elements / width, 100));
    theme.max_elements = std::max(theme.max_elements, 2 * height * width);
    theme.sizes = {height, width, width, random.Between(1, 7)};
    theme.tall = {height, width};
  }
  theme.step_weights = Grower::ChooseStepWeights(random, is_model);
  return theme;
}

void AddAliases(Random& random, Module& module) {
  const Computation& entry = module.entry();
  std::vector<Shape> results = entry.result_shape().elements;
  std::vector<InstId> parameters = entry.Parameters();
  for (int64_t number : random.Permutation(std::ssize(parameters))) {
    auto result = std::ranges::find(results, entry[parameters[number]].shape);
    if (result == results.end()) continue;
    module.aliases.push_back({.output_index = {result - results.begin()}, .parameter = number});
    *result = Shape::Token();
  }
}

// Marks ops of `id`, and of the loops and branches in it that are not marked as a whole.
void AddPlaces(Random& random, Module& module, ComputationId id) {
  for (Instruction& op : module[id].instructions) {
    if (op.opcode == kParameter || op.opcode == kMakeTuple || op.opcode == kGetTupleElement)
      continue;
    if (random.Percent(15)) {
      Annotations annotations;
      if (op.shape.is_tuple() || random.Percent(60)) {
        annotations.frontend_attributes["_xla_compute_type"] = "host";
      } else {
        annotations.sharding = {.kind = Sharding::Kind::kMaximal, .devices = {random.Below(3)}};
      }
      op.set_annotations(std::move(annotations));
    } else if (op.opcode == kWhile || op.opcode == kConditional) {
      for (ComputationId callee : op.Callees()) AddPlaces(random, module, callee);
    }
  }
}

}  // namespace

Module GenerateProgram(uint64_t seed, const GeneratorOptions& options) {
  Theme theme = ChooseTheme(seed, options);
  Random& random = theme.random;
  Module module = {.name = absl::StrCat("random_", seed)};
  Builder builder(module, "main");
  Grower grower(theme, builder, /*depth=*/0);
  if (options.kernels) {
    grower.GrowKernel();
  } else {
    grower.Grow(random.Between(2, theme.max_elements > 20'000 ? 6 : 16));
  }
  module.entry_id = builder.Finish(MakeTuple(builder, grower.Results()));
  for (InstId id : module.entry().Parameters()) {
    module.entry()[id].name = absl::StrCat("p", id.index);
  }
  if (random.Percent(30)) AddAliases(random, module);
  if (random.Percent(12) && options.places) AddPlaces(random, module, module.entry_id);
  return module;
}

}  // namespace xjitc::random_programs
