// Computations, modules and groups of modules.
//
// A computation lists its instructions in an order that can run: operands and control predecessors
// come first, and effects happen in the order listed. Passes keep that true by building a new list
// from the old one (see `builder.h` and `rewrite.h`), so there are no use lists to maintain.

#pragma once

#include <deque>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "ir/hlo/instruction.h"

namespace xjitc {

struct Computation {
  std::string name;
  std::deque<Instruction> instructions;  // References stay valid while it grows.
  InstId root;
  std::string execution_thread;  // Empty for "main".
  Location location;

  const Instruction& operator[](InstId id) const { return instructions[id.index]; }
  Instruction& operator[](InstId id) { return instructions[id.index]; }
  int32_t size() const { return static_cast<int32_t>(instructions.size()); }
  auto ids() const {
    return std::views::iota(0, size()) |
           std::views::transform([](int32_t index) { return InstId{index}; });
  }
  InstId Append(Instruction instruction);
  // `order` lists every instruction, each after its operands and control predecessors.
  void Reorder(const std::vector<InstId>& order);

  // By number.
  std::vector<InstId> Parameters() const;
  const Shape& result_shape() const { return (*this)[root].shape; }
  // The shape that a tuple of these values would have.
  Shape TupleOf(const std::vector<InstId>& values) const;
  // The users of each instruction, in order and each once, indexed by `InstId::index`.
  std::vector<std::vector<InstId>> Users() const;
};

// A result that may, or must, share the buffer of an argument.
struct InputOutputAlias {
  Dims output_index;
  int64_t parameter = 0;
  Dims parameter_index;
  bool must_alias = false;

  bool operator==(const InputOutputAlias&) const = default;
};

// An argument whose buffer the caller gives up.
struct BufferDonor {
  int64_t parameter = 0;
  Dims parameter_index;

  bool operator==(const BufferDonor&) const = default;
};

// The Python stack of each op. Rows are numbered from 1, and 0 means none.
struct SourceTables {
  struct FileLocation {
    int32_t file_name_id = 0;
    int32_t function_name_id = 0;
    int32_t line = 0;
    int32_t end_line = 0;
    int32_t column = 0;
    int32_t end_column = 0;
  };
  struct StackFrame {
    int32_t file_location_id = 0;
    int32_t parent_frame_id = 0;
  };

  std::vector<std::string> file_names;
  std::vector<std::string> function_names;
  std::vector<FileLocation> file_locations;
  std::vector<StackFrame> stack_frames;
};

struct Module {
  std::string name;
  std::deque<Computation> computations;  // In no special order; some may be unused.
  ComputationId entry_id;
  std::optional<int64_t> replica_count;  // Absent where the input does not say.
  std::optional<int64_t> partition_count;
  bool is_scheduled = false;
  std::vector<InputOutputAlias> aliases;
  std::vector<BufferDonor> donors;
  FrontendAttributes frontend_attributes;
  // Header attributes that xjitc only passes on: their text, by name.
  std::map<std::string, std::string> other_attributes;
  SourceTables source_tables;
  Location location;

  const Computation& operator[](ComputationId id) const { return computations[id.index]; }
  Computation& operator[](ComputationId id) { return computations[id.index]; }
  const Computation& entry() const { return (*this)[entry_id]; }
  Computation& entry() { return (*this)[entry_id]; }
  ComputationId Add(Computation computation);

  // `top` and all that it calls, callees before their callers. The default is the entry.
  std::vector<ComputationId> PostOrder() const { return PostOrder(entry_id); }
  std::vector<ComputationId> PostOrder(ComputationId top) const;
};

struct ModuleGroup {
  std::string name;
  std::vector<Module> modules;
};

}  // namespace xjitc
