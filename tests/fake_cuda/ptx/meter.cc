#include "tests/fake_cuda/ptx/meter.h"

#include <algorithm>
#include <array>

namespace fake_cuda {
namespace {

constexpr uint64_t kSectorBytes = 32;
constexpr uint64_t kBanks = 32;

void KeepDistinct(std::vector<uint64_t>& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
}

}  // namespace

void Meter::CountSectors() {
  std::vector<uint64_t> touched;
  for (auto [address, size_bytes] : global_) {
    global_bytes += static_cast<int64_t>(size_bytes);
    touched.push_back(address / kSectorBytes);
  }
  KeepDistinct(touched);
  ++requests;
  sectors += std::ssize(touched);
  global_.clear();
}

// Lanes are served 128 bytes at a time, and each bank gives one word in a pass.
void Meter::CountBankPasses() {
  size_t group = kBanks * 4 / std::max<uint64_t>(shared_[0].size_bytes, 4);
  for (size_t first = 0; first < shared_.size(); first += group) {
    std::vector<uint64_t> words;
    for (size_t i = first; i < std::min(first + group, shared_.size()); ++i) {
      for (uint64_t offset = 0; offset < shared_[i].size_bytes; offset += 4)
        words.push_back((shared_[i].address + offset) / 4);
    }
    KeepDistinct(words);
    std::array<int64_t, kBanks> demands{};
    for (uint64_t word : words) ++demands[word % kBanks];
    bank_passes += std::ranges::max(demands);
    ++least_passes;
  }
  shared_.clear();
}

}  // namespace fake_cuda
