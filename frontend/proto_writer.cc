#include "frontend/proto_writer.h"

#include <climits>

#include "frontend/proto/modules.h"

namespace xjitc {
namespace {

Diagnostic TooLarge(const ModuleGroup& group) {
  return Error("`%s` is over the 2 GiB that a proto can hold", group.name)
      .Hint("write it as text, or pass the weights as arguments");
}

bool HasHugeConstant(const Module& module) {
  return std::ranges::any_of(module.PostOrder(), [&](ComputationId id) {
    return std::ranges::any_of(module[id].instructions, [](const Instruction& instruction) {
      const auto* constant = std::get_if<ConstantAttrs>(&instruction.attrs);
      return constant != nullptr && constant->literal.shape().size_bytes() > INT_MAX;
    });
  });
}

}  // namespace

absl::StatusOr<std::string> ToProto(const ModuleGroup& group) {
  if (std::ranges::any_of(group.modules, HasHugeConstant)) return TooLarge(group);
  proto::HloModuleGroup whole;
  whole.set_name(group.name);
  for (const Module& module : group.modules) WriteModule(module, *whole.add_hlo_modules());
  if (whole.ByteSizeLong() > INT_MAX) return TooLarge(group);
  return group.modules.size() == 1 ? whole.hlo_modules(0).SerializeAsString()
                                   : whole.SerializeAsString();
}

std::string DeviceAssignmentToProto(const std::vector<Dims>& devices) {
  proto::DeviceAssignment proto;
  WriteDeviceAssignment(devices, proto);
  return proto.SerializeAsString();
}

}  // namespace xjitc
