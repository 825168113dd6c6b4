// The steps of a kernel that makes records, sorts each line of them, and writes results from them.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "codegen/cpu/sorting/bitonic.h"

namespace xjitc {

// Gives the records at `lanes` positions from `first` on. A false lane of `mask` may hold anything.
using RecordReader = absl::FunctionRef<Record(Value first, int lanes, Value mask)>;

// Fills the vectors [first_vector, end_vector) of a line that has `length` records.
void FillRecords(const RecordFormat& format, const RecordArray& records, Value first_vector,
                 Value end_vector, ValueOrNumber length, RecordReader read);

struct RecordSort {
  const RecordSortSchedule& schedule;
  // A `RecordReader` for any line.
  std::function<Record(CpuTask& task, Value line, Value first, int lanes, Value mask)> read;
  // Takes the sorted positions [begin, end) of a line. `begin` starts a vector.
  std::function<void(CpuTask& task, Value line, const RecordArray& sorted, Value begin, Value end)>
      write;
};

void AddRecordSortSteps(CpuKernel& kernel, const RecordSort& sort);

}  // namespace xjitc
