#include "ir/kernel/print_kernel.h"

#include "absl/strings/str_join.h"
#include "ir/hlo/text/literal_text.h"
#include "ir/kernel/print/schedules.h"
#include "ir/support/overloaded.h"

namespace xjitc {
namespace {

std::string ShapesText(const std::vector<Shape>& shapes) { return Shape::Tuple(shapes).ToString(); }

std::string Numbered(const char* prefix, const Dims& numbers) {
  return absl::StrJoin(numbers, ", ", [&](std::string* out, int64_t number) {
    absl::StrAppend(out, prefix, number);
  });
}

std::string InputsText(const std::vector<Input>& inputs) {
  Dims numbers;
  for (const Input& input : inputs) numbers.push_back(input.operand);
  return Numbered("operand", numbers);
}

void Print(const Nest& nest, Outline& out) { PrintNest(nest, out); }

void Print(const ChainBody& chain, Outline& out) {
  for (size_t i = 0; i < chain.arrays.size(); ++i) {
    const auto& [shape, kind, number] = chain.arrays[i];
    out.Line("array%d %s", i, shape.ToString());
    if (kind == ChainBody::Array::Kind::kInner) continue;
    out.More(" is %s%d", kind == ChainBody::Array::Kind::kOperand ? "operand" : "result", number);
  }
  for (const ChainBody::Link& link : chain.links) {
    out.Line("%s = link(%s)", Numbered("array", link.results), Numbered("array", link.operands));
    out.Indented([&] { PrintNest(link.nest, out); });
  }
}

void Print(const SortBody& sort, Outline& out) {
  out.Line("sort(%s) by %s %s", InputsText(sort.arrays), sort.comparator->name,
           LinesText(sort.lines));
}

void Print(const TopKBody& top_k, Outline& out) {
  out.Line("%s(%s) k=%d %s", top_k.largest ? "largest" : "smallest", InputsText({top_k.array}),
           top_k.k, LinesText(top_k.lines));
}

void Print(const ScanBody& scan, Outline& out) {
  out.Line("scan(%s) by %s from", InputsText(scan.arrays), scan.combiner->name);
  for (const auto& initial : scan.initial) {
    out.More(" %s", Switch(
                        initial, [](const Literal& literal) { return LiteralText(literal); },
                        [](const Input& input) { return InputsText({input}); }));
  }
  out.More(" %s%s", LinesText(scan.lines), scan.reverse ? " reverse" : "");
}

void Print(const FftBody& fft, Outline& out) {
  constexpr const char* kForms[] = {"real", "split", "interleaved"};
  out.Line("%s from %s to %s %s", fft.is_inverse() ? "inverse fft" : "fft",
           kForms[static_cast<int>(fft.input)], kForms[static_cast<int>(fft.output)],
           LinesText({fft.outer * fft.inner, fft.length, fft.inner}));
}

Outline OutlineOf(const Body& body) {
  Outline out;
  out.Line("%s -> %s", ShapesText(body.operands), ShapesText(body.results));
  out.Indented([&] { std::visit([&](const auto& work) { Print(work, out); }, body.work); });
  return out;
}

}  // namespace

std::string ToText(const Body& body) { return OutlineOf(body).text(); }

std::string ToText(const Kernel& kernel) {
  Outline out = OutlineOf(kernel.body);
  out.Indented([&] {
    std::visit([&](const auto& schedule) { PrintSchedule(schedule, out); }, kernel.schedule);
  });
  return out.text();
}

}  // namespace xjitc
