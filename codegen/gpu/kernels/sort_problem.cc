#include "codegen/gpu/kernels/sort_problem.h"

#include "codegen/cpu/sorting/records.h"
#include "codegen/emit/convert.h"
#include "codegen/emit/elementwise.h"
#include "codegen/emit/lines.h"

namespace xjitc::gpu {

Item LoadItem(const Pointers& arrays, Value offset) {
  Item item;
  for (const Pointer& array : arrays) item.push_back((array + offset).Load());
  return item;
}

void StoreItem(const Pointers& arrays, Value offset, const Item& item) {
  for (size_t i = 0; i < arrays.size(); ++i) (arrays[i] + offset).Store(item[i]);
}

SortProblem::SortProblem(const Body& body, const SortItems& items)
    : sort_(std::get_if<SortBody>(&body.work)),
      top_k_(std::get_if<TopKBody>(&body.work)),
      arrays_(sort_ ? sort_->arrays : std::vector{top_k_->array}),
      items_(items) {}

Item SortProblem::Read(const ThreadBlock& block, Value line, Value position) const {
  Pointers arrays;
  for (size_t key : items_.keys) arrays.push_back(block.operands[arrays_[key].operand]);
  Item item = LoadItem(arrays, OffsetIn(items_.lines, line, position));
  if (items_.has_positions()) item.push_back(Cast(position, items_.types.back()));
  return item;
}

void SortProblem::Write(const ThreadBlock& block, Value line, Value rank, const Item& item) const {
  Value to = OffsetIn({items_.lines.count, items_.wanted, items_.lines.stride}, line, rank);
  for (size_t i = 0; i < arrays_.size(); ++i) {
    auto key = std::ranges::find(items_.keys, i);
    (block.results[i] + to)
        .Store(key != items_.keys.end() ? item[key - items_.keys.begin()]
                                        : (block.operands[arrays_[i].operand] +
                                           OffsetIn(items_.lines, line, item.back()))
                                              .Load());
  }
  if (top_k_) (block.results[1] + to).Store(Cast(item.back(), block.results[1].type()));
}

void SortProblem::Exchange(const Pointers& arrays, Value low, Value high) const {
  Item a = LoadItem(arrays, low);
  Item b = LoadItem(arrays, high);
  Value a_first = Precedes(a, b);
  Value b_first = Precedes(b, a);
  Value b_was_first = b.back() < a.back();
  low.emitter().If(Select(Ne(a_first, b_first), b_first, b_was_first), [&] {
    StoreItem(arrays, low, b);
    StoreItem(arrays, high, a);
  });
}

Value SortProblem::Precedes(const Item& a, const Item& b) const {
  if (top_k_) {
    Value x = TotalOrderKey(a[0]);
    Value y = TotalOrderKey(b[0]);
    return top_k_->largest ? x > y : x < y;
  }
  return Evaluate(sort_->comparator->root, a, b);
}

Value SortProblem::Rank(const Item& item, SortKey key) const {
  return KeyField(top_k_ ? item[0] : Evaluate(key.value, item, item), key.descending);
}

Value SortProblem::Evaluate(InstId value, const Item& a, const Item& b) const {
  Values arguments(2 * arrays_.size());
  for (size_t i = 0; i < items_.keys.size(); ++i) {
    arguments[2 * items_.keys[i]] = a[i];
    arguments[2 * items_.keys[i] + 1] = b[i];
  }
  return EmitScalarInstruction(a[0].emitter(), *sort_->comparator, value, arguments);
}

Pointers ArraysOf(const ItemBuffer& buffer, const ThreadBlock& block, const SortItems& items) {
  auto first = block.temporaries.begin() + buffer.first_temporary;
  return {first, first + std::ssize(items.types)};
}

}  // namespace xjitc::gpu
