#include "ir/kernel/verify_kernel.h"

#include "ir/kernel/verify/parts.h"

namespace xjitc {
namespace {

absl::Status VerifyLines(const Body& body, const Lines& lines, const std::vector<Input>& inputs) {
  REQUIRE(!inputs.empty() && lines.count % lines.stride == 0);
  for (const Input& input : inputs) {
    REQUIRE(IsPosition(input.operand, body.operands));
    const Shape& array = body.operands[input.operand];
    REQUIRE(array.type == input.type && array.element_count() == lines.count * lines.length);
  }
  return absl::OkStatus();
}

absl::Status VerifyWork(const Body& body, const Nest& nest) {
  REQUIRE(nest.AxesOfKind(Axis::Kind::kGiven) == 0);
  return VerifyNest(nest, {body.operands, body.results});
}

absl::Status VerifyWork(const Body& body, const ChainBody& chain) {
  using Kind = ChainBody::Array::Kind;
  std::vector<bool> has_value;
  size_t result_count = 0;
  for (const auto& [shape, kind, number] : chain.arrays) {
    has_value.push_back(kind == Kind::kOperand);
    if (kind == Kind::kInner) continue;
    result_count += kind == Kind::kResult ? 1 : 0;
    const std::vector<Shape>& outer = kind == Kind::kOperand ? body.operands : body.results;
    REQUIRE(IsPosition(number, outer) && outer[number].size_bytes() == shape.size_bytes());
  }
  REQUIRE(result_count == body.results.size());
  for (const ChainBody::Link& link : chain.links) {
    for (int64_t array : link.operands) REQUIRE(IsPosition(array, has_value) && has_value[array]);
    for (int64_t array : link.results) {
      REQUIRE(IsPosition(array, has_value) && !has_value[array]);
      has_value[array] = true;
    }
    RETURN_IF_ERROR(VerifyNest(link.nest, ArraysOfLink(chain, link)));
  }
  REQUIRE(std::ranges::count(has_value, false) == 0);
  return absl::OkStatus();
}

absl::Status VerifyWork(const Body& body, const SortBody& sort) {
  REQUIRE(sort.arrays.size() == body.results.size());
  REQUIRE(sort.comparator->Parameters().size() == 2 * sort.arrays.size());
  return VerifyLines(body, sort.lines, sort.arrays);
}

absl::Status VerifyWork(const Body& body, const TopKBody& top_k) {
  REQUIRE(top_k.k > 0 && top_k.k <= top_k.lines.length && body.results.size() == 2);
  return VerifyLines(body, top_k.lines, {top_k.array});
}

absl::Status VerifyWork(const Body& body, const ScanBody& scan) {
  REQUIRE(scan.arrays.size() == body.results.size() && scan.arrays.size() == scan.initial.size());
  REQUIRE(scan.combiner->Parameters().size() == 2 * scan.arrays.size());
  return VerifyLines(body, scan.lines, scan.arrays);
}

absl::Status VerifyWork(const Body& body, const FftBody& fft) {
  REQUIRE(fft.IsSupported());
  REQUIRE(body.operands.size() == (fft.input == FftBody::Form::kSplit ? 2 : 1));
  REQUIRE(body.results.size() == (fft.output == FftBody::Form::kSplit ? 2 : 1));
  return absl::OkStatus();
}

}  // namespace

absl::Status Verify(const Kernel& kernel) {
  const Body& body = kernel.body;
  RETURN_IF_ERROR(std::visit([&](const auto& work) { return VerifyWork(body, work); }, body.work));
  return std::visit([&](const auto& schedule) { return VerifySchedule(schedule, body); },
                    kernel.schedule);
}

}  // namespace xjitc
