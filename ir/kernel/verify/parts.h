// The parts of a kernel's verifier.

#pragma once

#include <bit>

#include "ir/kernel/kernel.h"
#include "ir/support/require.h"

namespace xjitc {

// The arrays that a nest reads and writes.
struct NestArrays {
  std::vector<Shape> operands;
  std::vector<Shape> results;
};

NestArrays ArraysOfLink(const ChainBody& chain, const ChainBody::Link& link);

inline bool IsPowerOfTwo(int64_t number) {
  return number > 0 && std::has_single_bit<uint64_t>(number);
}
inline bool IsPosition(int64_t number, const auto& list) {
  return number >= 0 && number < std::ssize(list);
}

absl::Status VerifyNest(const Nest& nest, const NestArrays& arrays);
absl::Status VerifySchedule(const CpuSchedule& schedule, const Body& body);
absl::Status VerifySchedule(const gpu::Schedule& schedule, const Body& body);

}  // namespace xjitc
