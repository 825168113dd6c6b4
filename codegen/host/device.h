// Emits the function that follows a buffer plan: its loops, branches and calls. A back end derives
// from `Device`, and says how kernels run and how memory is reached.

#pragma once

#include <memory>
#include <vector>

#include "codegen/host/call_site.h"
#include "codegen/host/emitted_module.h"

namespace xjitc {

// What a back end starts from. It adds its units, data, kernels and needs to `emitted`.
struct DeviceSetup {
  const Program& program;
  const PlacedModule& module;
  const BufferPlan& plan;            // The module's.
  const std::string& symbol_prefix;  // Starts every symbol that is not local to a unit.
  EmittedModule& emitted;
  EmittedFunctions& functions;
  LlvmUnit& entry_unit;  // Joins `emitted.units` last.
  Emitter& emitter;      // Of an `xjitc_module_function`.
};

class Device {
 public:
  explicit Device(const DeviceSetup& setup) : setup_(setup), emitter_(&setup.emitter) {}
  virtual ~Device() = default;

  // Emits the whole function.
  absl::Status EmitFunction();

 protected:
  // What the entry function, and each section, sets up before its first step.
  struct Locals {
    Pointer memory;      // Whatever the back end finds its addresses from.
    Pointer parameters;  // Room for the pointers that any one kernel takes.
  };
  virtual Locals StartFunction() { return {}; }

  // Memory. The addresses are the device's.
  virtual Pointer Arena() = 0;
  virtual Pointer ConstantAddress(int64_t number) = 0;  // Of that entry of the program's data.
  virtual void EmitCopy(const Step& step, Pointer to, Pointer from, int64_t size_bytes) = 0;
  virtual Value ReadScalar(Pointer address) = 0;
  virtual void EmitKernel(const Step& step, const CallSite& site) = 0;  // And records it.
  virtual void EmitOneLaunch(const Step&) { Bug("a launch cannot hold another"); }
  // Before the function returns with success.
  virtual absl::Status Finish() { return absl::OkStatus(); }

  void EmitSteps(Steps steps);
  virtual void EmitStep(const Step& step);
  virtual Pointer Address(BufferId id);

  Emitter& emitter() const { return *emitter_; }
  Pointer context() const { return emitter().PointerArgument(0, kU8); }
  // Leaves the function with the s32 `status`, unless that is 0.
  void Check(Value status);
  // The host's address of `literal` as part of the program. Equal literals share one.
  Pointer HostData(const Literal& literal);
  // Adds a kernel to the module's list, and has a profile charge it with what `emit` emits.
  void Record(const Step& step, absl::FunctionRef<void()> emit);

  const DeviceSetup setup_;
  Locals locals_;
  int64_t arena_bytes_ = 0;  // The plan's, and the scratch of the steps so far.

 private:
  void EmitSection(Steps steps);
  void EmitTimed(const Step& step);
  void EmitLoop(const Step& step);
  void EmitBranch(const Step& step);
  void EmitMove(const Step& step);
  void EmitRun(const Step& step);

  Emitter* emitter_;  // Of the entry function, or of a section.
  // Where the address is kept, of a buffer that is swapped; the memory itself, of one on the stack.
  std::vector<Pointer> slots_;
  // A long entry function keeps all its slots in one array, which its sections work on copies of.
  Pointer frame_;
  Dims frame_offsets_;
  int section_count_ = 0;
  int64_t timed_block_ = -1;  // The innermost around the step that is being emitted.
  absl::flat_hash_map<absl::string_view, std::string> data_symbols_;  // By their bytes.
};

inline constexpr int64_t kPointerBytes = 8;

Pointers Typed(Pointers addresses, const std::vector<Shape>& shapes);
// The pointer that is stored `offset` bytes after `base`.
Pointer LoadPointer(Pointer base, int64_t offset, ElementType type = kU8);
void StorePointer(Pointer place, Pointer value);
void StorePointers(Pointer table, const Pointers& values);

}  // namespace xjitc
