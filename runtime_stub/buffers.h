// Checks the buffers that the caller gives a run.
//
// Generated code takes for granted that a result shares no byte with another array, but for the
// argument that it is declared to alias. A result that overlaps an argument, as in
// `state = step(state)`, therefore takes a detour: it is computed elsewhere, and copied at the end.

#pragma once

#include <cstdint>

#include "runtime_stub/abi.h"

namespace xjitc_v2 {

struct Instance;

// All zeros is the state before `Create`.
class Buffers {
 public:
  [[gnu::cold]] bool Create(Instance& instance);
  void Destroy();

  // Gives the table of results for the program to write, or records a failure. It takes linear time
  // if the pointers are those of a recent run, and n log n if not.
  void* const* Check(Instance& instance, const void* const* arguments, void* const* results);
  // After a run that succeeded with another table than the caller's.
  void Deliver(const xjitc_description& description, void* const* results) const;

 private:
  struct Range;
  // The pointers of a run that needed no detour.
  struct Accepted {
    const void** arguments;
    const void** results;
    bool is_set;
  };

  void* const* CheckAfresh(Instance& instance, const void* const* arguments, void* const* results);
  Range* SortWrittenRanges(Instance& instance, void* const* results);
  bool Divert(Instance& instance, int64_t result, int64_t argument, int64_t& used_bytes);

  Accepted accepted_[2];  // Two, for a caller that swaps its buffers at each step.
  int older_;
  Range* written_;
  void** diverted_results_;
  char* room_;
  int64_t room_bytes_;
};

}  // namespace xjitc_v2
