// What is being sorted: where items come from, how they compare, and what becomes of them.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "ir/kernel/body.h"

namespace xjitc::gpu {

// Its keys, then its position.
using Item = Values;

Item LoadItem(const Pointers& arrays, Value offset);
void StoreItem(const Pointers& arrays, Value offset, const Item& item);
Pointers ArraysOf(const ItemBuffer& buffer, const ThreadBlock& block, const SortItems& items);

class SortProblem {
 public:
  // `body` is a sort or a top-k.
  SortProblem(const Body& body, const SortItems& items);

  Item Read(const ThreadBlock& block, Value line, Value position) const;
  void Write(const ThreadBlock& block, Value line, Value rank, const Item& item) const;
  // Swaps the items at two offsets of `arrays` if the one at `high` comes first.
  void Exchange(const Pointers& arrays, Value low, Value high) const;
  // An unsigned integer that is less where the item comes earlier by `key`.
  Value Rank(const Item& item, SortKey key) const;

 private:
  Value Evaluate(InstId value, const Item& a, const Item& b) const;
  Value Precedes(const Item& a, const Item& b) const;

  const SortBody* sort_;  // One of these two is null.
  const TopKBody* top_k_;
  std::vector<Input> arrays_;
  const SortItems& items_;
};

}  // namespace xjitc::gpu
