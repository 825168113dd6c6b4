#include "ir/target/target.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace xjitc {

CpuTarget::CpuTarget(Architecture architecture, std::string features)
    : features(std::move(features)) {
  auto suits = [&](const Machine& row) {
    std::vector<absl::string_view> needed =
        absl::StrSplit(row.needed_features, ',', absl::SkipEmpty());
    return row.architecture == architecture &&
           std::ranges::all_of(needed, [&](absl::string_view name) { return Has(name); });
  };
  Machine::operator=(*std::ranges::find_if(Machines(), suits));

  bool is_x86 = architecture == Architecture::kX86;
  has_fma = !is_x86 || Has("fma");
  has_masked_memory = is_x86 && Has("avx");
  has_f16_convert = !is_x86 || Has("f16c");
  has_bf16_dot = is_avx512() && Has("avx512bf16");
  has_int8_dot = Has(!is_x86 ? "dotprod" : is_avx512() ? "avx512vnni" : "avxvnni");
}

bool CpuTarget::Has(absl::string_view name) const {
  return absl::StrContains(features + ",", absl::StrCat("+", name, ","));
}

int64_t CpuTarget::MostLookUps(int width_bytes) const {
  bool permutes = is_avx512() ? width_bytes >= 4 : width_bytes == 4 && Has("avx2");
  return permutes ? 4 * vector_bytes / width_bytes : 0;
}

GpuTarget::GpuTarget(std::vector<int> architectures) : architectures(std::move(architectures)) {
  auto suits = [&](const Machine& row) {
    return row.architecture == Architecture::kNvidia && row.first_sm <= this->architectures.back();
  };
  Machine::operator=(*std::ranges::find_if(Machines(), suits));
}

std::vector<GpuTarget> GpuTarget::Generations() const {
  constexpr int64_t kHopperSharedBytes = 227 << 10;
  std::vector<int> turing;
  std::vector<int> others;
  for (int number : architectures) {
    if (number != kHopper) (number < 80 ? turing : others).push_back(number);
  }
  if (includes_hopper() && others.empty()) others = {kHopper};  // For the GPUs after it.
  std::vector<GpuTarget> generations;
  for (const std::vector<int>& own : {turing, others}) {
    if (!own.empty()) generations.emplace_back(own);
  }
  if (includes_hopper()) {
    GpuTarget& hopper = generations.emplace_back(std::vector{kHopper});
    hopper.is_only_hopper = true;
    hopper.most_shared_bytes = kHopperSharedBytes;
  }
  return generations;
}

bool GpuTarget::includes_hopper() const { return std::ranges::count(architectures, kHopper) > 0; }

std::string GpuTarget::ChipName(int architecture) const {
  return absl::StrCat("sm_", architecture, is_only_hopper ? "a" : "");
}

}  // namespace xjitc
