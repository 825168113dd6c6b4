#include "frontend/stablehlo/origins.h"

namespace xjitc::stablehlo {
namespace {

using mlir::Attribute;

// For one op. Locations can refer to each other in a cycle.
constexpr int kMaxSteps = 1000;

bool IsA(const Attribute* location, absl::string_view kind) {
  return location != nullptr && location->text == kind && !location->fields.empty();
}

int32_t RowOf(const std::string& name, std::map<std::string, int32_t>& rows,
              std::vector<std::string>& table) {
  auto [row, is_new] = rows.emplace(name, table.size() + 1);
  if (is_new) table.push_back(name);
  return row->second;
}

int32_t NumberAt(const Attribute& file, size_t i) {
  return file.At(i) != nullptr ? static_cast<int32_t>(file.At(i)->AsInteger().value_or(0)) : 0;
}

}  // namespace

std::string NameIn(const Attribute* location) {
  return IsA(location, "name") ? location->At(0)->text : "";
}

// JAX writes `"type:"("name"(stack))`.
Metadata Origins::MetadataOf(const Attribute* location) {
  Metadata metadata;
  if (std::string type = NameIn(location); type.ends_with(':')) {
    metadata.op_type = type.substr(0, type.size() - 1);
    location = location->At(1);
  }
  if (IsA(location, "name")) {
    metadata.op_name = NameIn(location);
    location = location->At(1);
  }
  steps_left_ = kMaxSteps;
  metadata.stack_frame_id = FrameOf(location, 0);
  return metadata;
}

int32_t Origins::FrameOf(const Attribute* location, int32_t parent) {
  if (location == nullptr || --steps_left_ < 0) return parent;
  if (auto known = frames_.find({location, parent}); known != frames_.end()) return known->second;
  int32_t frame = parent;
  if (IsA(location, "callsite")) {
    frame = FrameOf(location->At(0), FrameOf(location->At(1), parent));
  } else if (IsA(location, "file")) {
    frame = AddFrame("", *location, parent);
  } else if (IsA(location, "name")) {
    const Attribute* inside = location->At(1);
    frame =
        IsA(inside, "file") ? AddFrame(NameIn(location), *inside, parent) : FrameOf(inside, parent);
  } else if (IsA(location, "fused")) {
    frame = FrameOf(location->At(0), parent);
  }
  return frames_[{location, parent}] = frame;
}

int32_t Origins::AddFrame(const std::string& function, const Attribute& file, int32_t parent) {
  tables_.file_locations.push_back(
      {.file_name_id = RowOf(file.At(0)->text, files_, tables_.file_names),
       .function_name_id =
           function.empty() ? 0 : RowOf(function, functions_, tables_.function_names),
       .line = NumberAt(file, 1),
       .column = NumberAt(file, 2)});
  tables_.stack_frames.push_back({static_cast<int32_t>(tables_.file_locations.size()), parent});
  return static_cast<int32_t>(tables_.stack_frames.size());
}

}  // namespace xjitc::stablehlo
