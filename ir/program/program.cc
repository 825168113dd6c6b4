#include "ir/program/program.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/kernel/print_kernel.h"

namespace xjitc {

std::string KernelsToText(const PlacedModule& module) {
  std::vector<std::vector<std::string>> names(module.kernels.size());
  ForEachStep(module.plan.steps, [&](const Step& step, int) {
    if (step.kind == Step::Kind::kKernel) names[step.number].push_back(step.summary.name);
  });
  std::string text;
  for (size_t i = 0; i < module.kernels.size(); ++i) {
    absl::StrAppend(&text, "kernel ", absl::StrJoin(names[i], ", "), " ", ToText(module.kernels[i]),
                    "\n");
  }
  return text;
}

}  // namespace xjitc
