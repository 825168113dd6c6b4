#include "passes/placement/python_origins.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace xjitc {
namespace {

// One more than a message lists, to tell that there are others.
constexpr size_t kMaxOrigins = 4;

struct Frame {
  std::string text;
  bool is_library;
};

// Row `id` of a source table, or null.
template <typename Row>
const Row* FindRow(const std::vector<Row>& table, int32_t id) {
  return id >= 1 && id <= std::ssize(table) ? &table[id - 1] : nullptr;
}

// An installed package goes by its path within the installation.
Frame MakeFrame(const std::string* function, absl::string_view file, int32_t line) {
  bool is_library = false;
  for (absl::string_view folder : {"/site-packages/", "/dist-packages/"}) {
    if (!absl::StrContains(file, folder)) continue;
    file.remove_prefix(file.rfind(folder) + folder.size());
    is_library = true;
  }
  std::string place = absl::StrCat(file, ":", line);
  return {function ? absl::StrCat("`", *function, "` at ", place) : place, is_library};
}

// From the innermost frame, as far as the first of the user's.
std::vector<Frame> StackOf(const Instruction& op, const SourceTables& tables) {
  const Metadata& metadata = op.annotations().metadata;
  std::vector<Frame> stack;
  int32_t id = metadata.stack_frame_id;
  while (const SourceTables::StackFrame* frame = FindRow(tables.stack_frames, id)) {
    const auto* location = FindRow(tables.file_locations, frame->file_location_id);
    const auto* file = location ? FindRow(tables.file_names, location->file_name_id) : nullptr;
    if (file == nullptr) break;
    stack.push_back(MakeFrame(FindRow(tables.function_names, location->function_name_id), *file,
                              location->line));
    // Parents come first in the table; anything else could be a cycle.
    if (!stack.back().is_library || frame->parent_frame_id >= id) break;
    id = frame->parent_frame_id;
  }
  if (stack.empty() && !metadata.source_file.empty()) {
    stack.push_back(MakeFrame(nullptr, metadata.source_file, metadata.source_line));
  }
  return stack;
}

}  // namespace

PythonOrigins::PythonOrigins(const Module& module)
    : tables_(module.source_tables), callers_(module.computations.size()) {
  std::vector<ComputationId> order = module.PostOrder();
  std::ranges::reverse(order);
  for (ComputationId id : order) {
    for (const Instruction& op : module[id].instructions) {
      for (ComputationId callee : op.Callees()) {
        std::set<std::string>& frames = callers_[callee.index];
        frames.merge(UsersFrames(id, op));
        while (frames.size() > kMaxOrigins) frames.erase(std::prev(frames.end()));
      }
    }
  }
}

std::set<std::string> PythonOrigins::UsersFrames(ComputationId computation,
                                                 const Instruction& op) const {
  std::vector<Frame> stack = StackOf(op, tables_);
  if (stack.empty() || stack.back().is_library) return callers_[computation.index];
  return {stack.back().text};
}

std::string PythonOrigins::Of(ComputationId computation, const Instruction& op) const {
  std::vector<Frame> stack = StackOf(op, tables_);
  std::string users = JoinOrigins(UsersFrames(computation, op));
  if (stack.empty() || !stack.front().is_library) return users;
  return absl::StrCat(users, users.empty() ? "" : ", by way of ", stack.front().text);
}

std::string InnermostFrame(const Instruction& op, const SourceTables& tables) {
  std::vector<Frame> stack = StackOf(op, tables);
  return stack.empty() ? "" : stack.front().text;
}

std::string JoinOrigins(const std::set<std::string>& origins) {
  std::vector<std::string> listed(origins.begin(), origins.end());
  if (listed.size() >= kMaxOrigins) {
    listed.resize(kMaxOrigins);
    listed.back() = "elsewhere";
  }
  return absl::StrJoin(listed, " or ");
}

}  // namespace xjitc
