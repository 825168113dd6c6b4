// One HLO instruction: plain data, which refers to others by position.

#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/hlo/attrs.h"
#include "ir/hlo/opcode.h"
#include "ir/hlo/shape.h"
#include "ir/support/error.h"
#include "ir/support/id.h"

namespace xjitc {

// Where an instruction runs: on the host, or on a virtual device.
struct Place {
  enum class Kind : uint8_t { kUnset, kHost, kDevice };
  static constexpr int32_t kOwnDevice = -1;  // Whichever device the module is given.

  Kind kind = Kind::kUnset;
  int32_t device = kOwnDevice;

  static Place Host() { return {Kind::kHost}; }
  static Place Device(int32_t device = kOwnDevice) { return {Kind::kDevice, device}; }
  bool is_set() const { return kind != Kind::kUnset; }
  auto operator<=>(const Place&) const = default;
};

struct Metadata {
  std::string op_type;
  std::string op_name;
  std::string source_file;
  int32_t source_line = 0;
  int32_t stack_frame_id = 0;  // A row of the module's source tables, from 1.
  // "FILE:LINE" of the Python code that made the op. Readers find it in the source tables.
  std::string python_line;

  bool operator==(const Metadata&) const = default;
};

using FrontendAttributes = std::map<std::string, std::string>;

// What any instruction may carry besides its attributes. Instructions derived from one share its
// annotations.
struct Annotations {
  Metadata metadata;
  std::optional<Sharding> sharding;
  FrontendAttributes frontend_attributes;
  std::optional<ResultAccuracy> result_accuracy;
  // Attributes that xjitc only passes on, such as `statistics`: their text, by name.
  std::map<std::string, std::string> others;

  bool operator==(const Annotations&) const = default;
};

struct Instruction {
  Opcode opcode = kParameter;
  Shape shape;
  std::vector<InstId> operands;
  Attrs attrs;
  // For people. Passes may repeat a name; writers make names unique.
  std::string name;
  std::vector<InstId> control_predecessors;
  // Opaque bytes, which every pass carries along.
  std::string backend_config;
  std::shared_ptr<const Annotations> shared_annotations;  // Null if there are none.
  Place requested;
  Place assigned;
  Location location;

  template <typename T>
  const T& as() const {
    return std::get<T>(attrs);
  }
  template <typename T>
  T& as() {
    return std::get<T>(attrs);
  }
  const Annotations& annotations() const;
  void set_annotations(Annotations annotations);

  std::vector<ComputationId> Callees() const;
  // Lets `visit` change each reference to a computation.
  void ForEachCallee(absl::FunctionRef<void(ComputationId&)> visit);
};

// "`name` message" at the instruction, and the Python line that made it if that is known.
Diagnostic DiagnoseInstruction(const Instruction& instruction, absl::string_view severity,
                               absl::string_view message);

// The message continues a sentence whose subject is the instruction: "has no peer".
template <typename... Args>
Diagnostic ErrorAt(const Instruction& instruction, const absl::FormatSpec<Args...>& format,
                   const Args&... args) {
  return DiagnoseInstruction(instruction, "error", absl::StrFormat(format, args...));
}

}  // namespace xjitc
