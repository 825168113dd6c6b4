#include "codegen/artifact/describe_supplies.h"

#include <map>

#include "codegen/artifact/names.h"
#include "codegen/artifact/tables.h"

namespace xjitc {

ObjectBuilder::Address DescribeWeights(const CompiledProgram& program, const Plan& plan,
                                       ObjectBuilder& object) {
  std::map<std::string, int64_t> by_key;
  for (const StoredWeight& weight : program.weights) by_key[weight.key] = weight.offset;
  Dims offsets;
  for (const std::string& key : plan.weight_keys) offsets.push_back(by_key.at(key));
  Table<xjitc_weight_file> file(object, 1);
  file[0] = {.digest = LayoutDigest(program.weights),
             .size_bytes = FileBytes(program.weights),
             .count = std::ssize(offsets)};
  file.Point(file[0].name, AddText(object, WeightFileName(program.name)));
  file.Point(file[0].offsets, AddValues(object, offsets));
  file.Point(file[0].functions, object.Find(XJITC_SYMBOL_PREFIX "weight_functions"));
  return file.address();
}

ObjectBuilder::Address DescribeSizes(const Plan& plan, ObjectBuilder& object) {
  const RangedSizes& sizes = plan.sizes;
  Table<xjitc_size> ranges(object, sizes.ranges.size());
  for (size_t i = 0; i < sizes.ranges.size(); ++i) {
    ranges[i] = {.low = sizes.ranges[i].low, .high = sizes.ranges[i].high};
    ranges.Point(ranges[i].name, AddText(object, sizes.ranges[i].name));
  }
  Table<xjitc_size_condition> conditions(object, sizes.conditions.size());
  std::map<std::string, ObjectBuilder::Address> messages;
  for (size_t i = 0; i < sizes.conditions.size(); ++i) {
    const auto& [formula, text] = sizes.conditions[i];
    if (!messages.contains(text)) messages[text] = AddText(object, text);
    conditions[i].formula = formula;
    conditions.Point(conditions[i].message, messages[text]);
  }
  std::vector<PlannedArray> arrays = Join(plan.arguments, plan.results);
  std::vector<xjitc_size_clue> clues;
  for (const auto& [size, argument, dimension] : sizes.clues) {
    if (!sizes.dims.contains(argument)) continue;  // Its range has one size.
    clues.push_back({size,
                     std::ranges::find(arrays, argument, &PlannedArray::name) - arrays.begin(),
                     dimension});
  }
  Table<const int64_t*> dims(object, arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (auto found = sizes.dims.find(arrays[i].name); found != sizes.dims.end())
      dims.Point(dims[i], AddValues(object, found->second));
  }
  Table<xjitc_ranged_sizes> table(object, 1);
  table[0] = {.range_count = std::ssize(sizes.ranges),
              .formula_count = std::ssize(sizes.formulas),
              .condition_count = std::ssize(sizes.conditions),
              .clue_count = std::ssize(clues)};
  table.Point(table[0].ranges, ranges.address());
  table.Point(table[0].formulas, AddValues(object, sizes.formulas));
  table.Point(table[0].conditions, conditions.address());
  table.Point(table[0].clues, AddValues(object, clues));
  table.Point(table[0].dims, dims.address());
  table.Point(table[0].functions, object.Find(XJITC_SYMBOL_PREFIX "size_functions"));
  return table.address();
}

}  // namespace xjitc
