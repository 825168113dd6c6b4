#include "runtime_stub/cuda/visible_list.h"

#include <cstring>

#include "runtime_stub/read_integer.h"

namespace xjitc_v2::cuda {
namespace {

constexpr char kSpaces[] = " \t\r\n";

// Fills `ordinals`, which has room for every device, and gives their count, or -1 after a failure.
int ParseList(xjitc_group* group, const char* list, int device_count, int* ordinals) {
  int count = 0;
  if (list[std::strspn(list, kSpaces)] == '\0') {
    for (; count < device_count; ++count) ordinals[count] = count;
    return count;
  }
  for (const char* next = list;; ++next) {
    const char* entry = next + std::strspn(next, kSpaces);
    next = entry + std::strcspn(entry, ",");
    const char* end = next;
    while (end > entry && std::strchr(kSpaces, end[-1])) --end;
    auto [ordinal, number_end] = ReadInteger(entry);
    bool is_number = end > entry && number_end == end;
    if (!is_number || ordinal < 0 || ordinal >= device_count) {
      xjitc_v2_fail(group, XJITC_INVALID_ARGUMENT,
                    "\"%.*s\" in the visible device list \"%s\" is %s; GPUs here are numbered from "
                    "0 to %d",
                    static_cast<int>(end - entry), entry, list,
                    is_number ? "no device" : "no number", device_count - 1);
      return -1;
    }
    bool is_repeat = false;
    for (int i = 0; i < count; ++i) is_repeat |= ordinals[i] == ordinal;
    if (!is_repeat) ordinals[count++] = static_cast<int>(ordinal);
    if (*next == '\0') return count;
  }
}

}  // namespace

int32_t AssignOrdinals(xjitc_group* group, int device_count, Gpu* gpus) {
  const xjitc_description& description = *group->description;
  int* ordinals = static_cast<Instance*>(group)->Allocate<int>(device_count);
  if (!ordinals) return XJITC_OUT_OF_RESOURCES;
  int visible_count = ParseList(group, group->options.visible_devices, device_count, ordinals);
  if (visible_count < 0) return XJITC_INVALID_ARGUMENT;
  // Processes that each run a part of the program may each be on a machine of their own.
  bool is_spread = IsSpread(*group);
  int64_t needed_count = 0;
  for (int64_t i = 0; i < description.instance_count; ++i) {
    if (!gpus[i].module) continue;
    int64_t device = description.instances[i].device;
    if (is_spread && visible_count > 0) device %= visible_count;
    if (device >= needed_count) needed_count = device + 1;
    if (device < visible_count) gpus[i].ordinal = ordinals[device];
  }
  if (needed_count <= visible_count) return XJITC_OK;
  return xjitc_v2_fail(group, XJITC_UNSUPPORTED,
                       "%s needs %ld GPUs, but can see only %d; compile it with that device count, "
                       "so that its modules share them",
                       description.name, needed_count, visible_count);
}

}  // namespace xjitc_v2::cuda
