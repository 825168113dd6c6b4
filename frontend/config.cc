// Reads the config file with one small reader per JSON type, then applies the flags.

#include "frontend/config.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "llvm/Support/MemoryBuffer.h"

namespace xjitc {
namespace {

using Json = nlohmann::json;

constexpr int64_t kMaxNumber = 1 << 16;  // Of devices, threads, replicas or partitions.

// A value of the file. The JSON library keeps no positions, so `location` is that of the first
// mention of its key after its parent's.
struct Field {
  const Json& value;
  std::string key;
  Location location;

  Field Member(const std::string& name, const Json& member) const {
    size_t found = location.source->text.find(absl::StrCat("\"", name, "\""), location.offset);
    return {member, name, {location.source, found == std::string::npos ? location.offset : found}};
  }
  Diagnostic MustBe(absl::string_view what) const {
    return ErrorAt(location, "`%s` must be %s", key, what);
  }
};

using Reader = absl::FunctionRef<absl::Status(const Field&)>;

absl::Status ForEachMember(const Field& field, Reader read) {
  if (!field.value.is_object()) return field.MustBe("an object");
  for (const auto& [key, value] : field.value.items()) {
    RETURN_IF_ERROR(read(field.Member(key, value)));
  }
  return absl::OkStatus();
}

// A lone value counts as a list of one.
absl::Status ForEachElement(const Field& field, Reader read) {
  if (!field.value.is_array()) return read(field);
  for (const Json& element : field.value) {
    RETURN_IF_ERROR(read({element, field.key, field.location}));
  }
  return absl::OkStatus();
}

Diagnostic UnknownKey(const Field& field, absl::string_view known) {
  return ErrorAt(field.location, "unknown key `%s`", field.key).Hint("the keys here are %s", known);
}

absl::Status Read(const Field& field, std::string& text) {
  if (!field.value.is_string()) return field.MustBe("a string");
  text = field.value.get<std::string>();
  return absl::OkStatus();
}

absl::Status Read(const Field& field, bool& flag) {
  if (!field.value.is_boolean()) return field.MustBe("true or false");
  flag = field.value.get<bool>();
  return absl::OkStatus();
}

template <typename Integer>
absl::Status Read(const Field& field, Integer& number, int64_t least) {
  if (!field.value.is_number_unsigned() || field.value < least || field.value > kMaxNumber) {
    return field.MustBe(absl::StrFormat("a whole number from %d to %d", least, kMaxNumber));
  }
  number = field.value.get<Integer>();
  return absl::OkStatus();
}

absl::Status SetDeviceKind(absl::string_view kind, const Location& location, Config& config) {
  if (kind != "cpu" && kind != "gpu") {
    return ErrorAt(location, "`%s` is no kind of device", kind).Hint("the kinds are cpu and gpu");
  }
  config.device_kind = kind == "gpu" ? DeviceKind::kGpu : DeviceKind::kCpu;
  return absl::OkStatus();
}

absl::Status AddArchitectures(absl::string_view list, const Location& location, Config& config) {
  std::set<int> all(config.gpu_architectures.begin(), config.gpu_architectures.end());
  for (absl::string_view entry : absl::StrSplit(list, ',')) {
    absl::string_view digits = absl::StripAsciiWhitespace(entry);
    int number = 0;
    if (!absl::ConsumePrefix(&digits, "sm_") || !absl::SimpleAtoi(digits, &number) || number <= 0) {
      return ErrorAt(location, "`%s` is no GPU architecture", entry).Hint("write one like sm_80");
    }
    constexpr int kKnown[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
    if (std::ranges::count(kKnown, number) == 0) {
      return ErrorAt(location, "xjitc cannot compile for `%s`", entry)
          .Hint("it knows sm_%s; code for one also runs on newer GPUs",
                absl::StrJoin(kKnown, ", sm_"));
    }
    all.insert(number);
  }
  config.gpu_architectures.assign(all.begin(), all.end());
  return absl::OkStatus();
}

struct VisibleList {
  std::string text;
  Location location;
};

absl::StatusOr<Dims> ParseVisibleList(const VisibleList& list, std::optional<int64_t> count) {
  Dims ids;
  if (absl::StripAsciiWhitespace(list.text).empty()) return ids;
  for (absl::string_view entry : absl::StrSplit(list.text, ',')) {
    entry = absl::StripAsciiWhitespace(entry);
    auto refuse = [&](absl::string_view fault) {
      return ErrorAt(list.location, "\"%s\" in the visible device list \"%s\" is %s", entry,
                     list.text, fault);
    };
    int64_t id = 0;
    if (!absl::SimpleAtoi(entry, &id)) return refuse("no number");
    if (int64_t limit = count.value_or(kMaxNumber); id < 0 || id >= limit) {
      return refuse("no device").Hint("devices are numbered from 0 to %d", limit - 1);
    }
    if (!Contains(ids, id)) ids.push_back(id);
  }
  return ids;
}

absl::Status ReadHostKey(const Field& field, Config& config) {
  if (field.key == "triple") return Read(field, config.triple);
  if (field.key == "cpu") return Read(field, config.cpu);
  if (field.key == "threads") return Read(field, config.threads, 0);
  return UnknownKey(field, "triple, cpu and threads");
}

absl::Status ReadDevicesKey(const Field& field, Config& config) {
  std::string text;
  if (field.key == "count") return Read(field, config.device_count.emplace(), 1);
  if (field.key == "kind") {
    RETURN_IF_ERROR(Read(field, text));
    return SetDeviceKind(text, field.location, config);
  }
  if (field.key != "arch") return UnknownKey(field, "kind, count and arch");
  return ForEachElement(field, [&](const Field& element) {
    RETURN_IF_ERROR(Read(element, text));
    return AddArchitectures(text, field.location, config);
  });
}

absl::Status ReadModuleKey(const Field& field, ModuleConfig& module) {
  if (field.key == "host") return Read(field, module.host.emplace());
  if (field.key == "colocate_with") return Read(field, module.colocate_with);
  if (field.key != "devices") return UnknownKey(field, "host, devices and colocate_with");
  return ForEachElement(
      field, [&](const Field& element) { return Read(element, module.devices.emplace_back(), 0); });
}

absl::Status ReadModule(const Field& field, ModuleConfig& module) {
  module.location = field.location;
  RETURN_IF_ERROR(ForEachMember(field, [&](const Field& f) { return ReadModuleKey(f, module); }));
  bool places[] = {module.host.value_or(false), !module.devices.empty(),
                   !module.colocate_with.empty()};
  if (std::ranges::count(places, true) <= 1) return absl::OkStatus();
  return ErrorAt(field.location, "module `%s` is given more than one place", field.key)
      .Hint("keep one of host, devices and colocate_with");
}

absl::Status ReadTopKey(const Field& field, Config& config, VisibleList& visible) {
  if (field.key == "host") {
    return ForEachMember(field, [&](const Field& f) { return ReadHostKey(f, config); });
  }
  if (field.key == "devices") {
    return ForEachMember(field, [&](const Field& f) { return ReadDevicesKey(f, config); });
  }
  if (field.key == "modules") {
    return ForEachMember(field,
                         [&](const Field& f) { return ReadModule(f, config.modules[f.key]); });
  }
  if (field.key == "visible_device_list") {
    visible.location = field.location;
    return Read(field, visible.text);
  }
  if (field.key == "allow_soft_placement") return Read(field, config.allow_soft_placement);
  if (field.key == "tf32") return Read(field, config.tf32);
  if (field.key == "fast_convolutions") return Read(field, config.fast_convolutions);
  if (field.key == "custom_calls" || field.key == "device_calls") {
    return ForEachElement(field, [&](const Field& element) {
      std::string name;
      RETURN_IF_ERROR(Read(element, name));
      config.custom_calls.insert(name);
      if (field.key == "device_calls") config.device_calls.insert(name);
      return absl::OkStatus();
    });
  }
  return UnknownKey(field,
                    "host, devices, visible_device_list, allow_soft_placement, modules, "
                    "fast_convolutions, tf32, custom_calls and device_calls");
}

absl::StatusOr<Json> ParseJson(const std::shared_ptr<const Source>& source) {
  try {
    return Json::parse(source->text);
  } catch (const Json::parse_error& error) {
    absl::string_view reason = error.what();
    reason.remove_prefix(reason.find(": ") + 2);  // Up to there it repeats the position.
    size_t offset = std::min(std::max<size_t>(error.byte, 1) - 1, source->text.size());
    return ErrorAt(Location{source, offset}, "%s", reason);
  } catch (const Json::out_of_range&) {
    return ErrorAt(Location{source}, "a number is too large");
  }
}

absl::Status CheckCount(absl::string_view flag, std::optional<int64_t> count, int64_t least) {
  if (!count || (*count >= least && *count <= kMaxNumber)) return absl::OkStatus();
  return Error("%s must be from %d to %d, not %d", flag, least, kMaxNumber, *count);
}

absl::Status ApplyFlags(const ConfigFlags& flags, Config& config) {
  RETURN_IF_ERROR(CheckCount("--threads", flags.threads, 0));
  RETURN_IF_ERROR(CheckCount("--replicas", flags.replicas, 1));
  RETURN_IF_ERROR(CheckCount("--partitions", flags.partitions, 1));
  config.triple = flags.target.value_or(config.triple);
  config.cpu = flags.cpu.value_or(config.cpu);
  config.threads = static_cast<int>(flags.threads.value_or(config.threads));
  config.tf32 = flags.tf32.value_or(config.tf32);
  config.fast_convolutions = flags.fast_convolutions.value_or(config.fast_convolutions);
  config.replicas = flags.replicas;
  config.partitions = flags.partitions;
  config.custom_calls.insert(flags.custom_calls.begin(), flags.custom_calls.end());
  config.custom_calls.insert(flags.device_calls.begin(), flags.device_calls.end());
  config.device_calls.insert(flags.device_calls.begin(), flags.device_calls.end());
  if (flags.device) RETURN_IF_ERROR(SetDeviceKind(*flags.device, {}, config));
  if (!flags.gpu_arch) return absl::OkStatus();
  config.gpu_architectures.clear();
  return AddArchitectures(*flags.gpu_arch, {}, config);
}

}  // namespace

absl::StatusOr<Config> ParseConfig(Source file, const ConfigFlags& flags) {
  auto source = std::make_shared<const Source>(std::move(file));
  ASSIGN_OR_RETURN(Json json, ParseJson(source));
  Config config;
  VisibleList visible;
  RETURN_IF_ERROR(ForEachMember({json, source->name, {source, 0}}, [&](const Field& field) {
    return ReadTopKey(field, config, visible);
  }));
  RETURN_IF_ERROR(ApplyFlags(flags, config));
  if (flags.visible_devices) visible = {*flags.visible_devices};
  ASSIGN_OR_RETURN(config.visible_devices, ParseVisibleList(visible, config.device_count));
  return config;
}

absl::StatusOr<Config> ReadConfig(const ConfigFlags& flags) {
  if (!flags.config) return ParseConfig({"", "{}"}, flags);
  auto buffer = llvm::MemoryBuffer::getFile(*flags.config);
  if (!buffer) {
    return ErrorAt(WholeFile(*flags.config), "cannot read the config file: %s",
                   buffer.getError().message());
  }
  return ParseConfig({*flags.config, (*buffer)->getBuffer().str()}, flags);
}

}  // namespace xjitc
