#include "passes/program/kernel_table.h"

#include "passes/common/cost_model.h"

namespace xjitc {

double KernelTable::CostOf(const Instruction& fusion) {
  auto [entry, is_new] = costs_.try_emplace(&bodies_.Of(fusion));
  if (is_new) entry->second = TotalCost(*entry->first);
  return entry->second;
}

absl::StatusOr<KernelTable::Row*> KernelTable::FindRow(const Instruction& fusion,
                                                       Embedding embedding) {
  const Body& body = bodies_.Of(fusion);
  ASSIGN_OR_RETURN(KernelChoices choices, ReadChoices(fusion));
  std::tuple key(&body, std::move(choices), embedding);
  if (auto known = rows_.find(key); known != rows_.end()) return &known->second;
  ASSIGN_OR_RETURN(Kernel kernel, MakeKernel(body, fusion, target_, embedding));
  return &(rows_[key] = {std::move(kernel)});
}

absl::StatusOr<const Kernel*> KernelTable::Find(const Instruction& fusion, Embedding embedding) {
  ASSIGN_OR_RETURN(Row * row, FindRow(fusion, embedding));
  return &row->kernel;
}

absl::StatusOr<int64_t> KernelTable::Use(const Instruction& fusion, Embedding embedding) {
  ASSIGN_OR_RETURN(Row * row, FindRow(fusion, embedding));
  if (row->number < 0) row->number = used_count_++;
  return row->number;
}

std::vector<Kernel> KernelTable::Release() && {
  std::vector<Kernel> kernels(used_count_);
  for (auto& [key, row] : rows_) {
    if (row.number >= 0) kernels[row.number] = std::move(row.kernel);
  }
  return kernels;
}

}  // namespace xjitc
