#include "codegen/cpu/sorting/sort_records.h"

#include "codegen/emit/loops.h"

namespace xjitc {
namespace {

using Pass = BitonicSorter::Pass;

// The steps for lines that are cut into chunks, a task for each.
class SharedLineSort {
 public:
  SharedLineSort(CpuKernel& kernel, const RecordSort& sort, const BitonicSorter& sorter)
      : kernel_(kernel),
        sort_(sort),
        sorter_(sorter),
        chunk_(sorter.whole_run() / sort.schedule.chunks),
        temporary_(kernel.AddTemporary(Shape::Array(
            sorter.format().word_type(), {sort.schedule.lines.items, sorter.word_count()}))) {}

  void AddSteps() {
    AddChunkStep(sorter_.vector_count(), [&](const Chunk& chunk) { FillAndSort(chunk); });
    for (int64_t run = 2 * chunk_; run <= sorter_.whole_run(); run *= 2) {
      int64_t part = run;
      for (Pass pass = Pass::kMerge; part > chunk_; pass = Pass::kSplit) {
        AddPassStep(pass, part);
        part /= sorter_.block();
      }
      AddChunkStep(sorter_.vector_count(), [&](const Chunk& chunk) {
        Finish(chunk, std::max<int64_t>(part, sorter_.block()));
        if (run == sorter_.whole_run()) Write(chunk);
      });
    }
  }

 private:
  struct Chunk {
    CpuTask& task;
    Value line;
    RecordArray records;  // Of the whole line.
    Value first;          // In vectors.
    Value end;
  };

  void AddChunkStep(int64_t vector_count, absl::FunctionRef<void(const Chunk&)> body) {
    int64_t chunks = CeilDiv(vector_count, chunk_);
    kernel_.AddStep(sort_.schedule.lines.items * chunks, [&](CpuTask& task) {
      Value line = task.number / chunks;
      Value first = task.number % chunks * chunk_;
      Pointer words = task.temporaries[temporary_] + line * sorter_.word_count();
      body({task, line, sorter_.Array(words), first, Min(first + chunk_, vector_count)});
    });
  }

  BitonicSorter::Run RunAt(const Chunk& chunk, Value first, int64_t size) const {
    RecordArray records = chunk.records + first;
    return {records, sorter_.vector_count() - first, first.emitter().Index(size)};
  }

  void FillAndSort(const Chunk& chunk) const {
    FillRecords(sorter_.format(), chunk.records, chunk.first, chunk.end, sort_.schedule.length,
                [&](Value first, int lanes, Value mask) {
                  return sort_.read(chunk.task, chunk.line, first, lanes, mask);
                });
    sorter_.Sort(RunAt(chunk, chunk.first, chunk_));
  }

  // Each chunk of a run stands for an equal share of the run's groups.
  void AddPassStep(Pass pass, int64_t run) {
    AddChunkStep(RoundUp(sorter_.vector_count(), run), [&](const Chunk& chunk) {
      Value first_group = chunk.first % run / sorter_.block();
      sorter_.Apply(pass, RunAt(chunk, chunk.first & -run, run), first_group,
                    first_group + chunk_ / sorter_.block());
    });
  }

  void Finish(const Chunk& chunk, int64_t part) const {
    chunk.task.emitter.For(chunk.first, chunk.end, part,
                           [&](Value first) { sorter_.Finish(RunAt(chunk, first, part)); });
  }

  void Write(const Chunk& chunk) const {
    Value begin = chunk.first * sorter_.lanes();
    Value end = Min(chunk.end * sorter_.lanes(), sort_.schedule.length);
    sort_.write(chunk.task, chunk.line, chunk.records, begin, end);
  }

  CpuKernel& kernel_;
  const RecordSort& sort_;
  const BitonicSorter& sorter_;
  int64_t chunk_;  // In vectors.
  int temporary_;
};

}  // namespace

void FillRecords(const RecordFormat& format, const RecordArray& records, Value first_vector,
                 Value end_vector, ValueOrNumber length, RecordReader read) {
  Emitter& emitter = first_vector.emitter();
  int lanes = records.lanes();
  Record last = format.Last(emitter, lanes);
  Value end = Min(end_vector * lanes, length);
  ForEachVector(first_vector * lanes, end, lanes, [&](Value first, Value mask) {
    Record record = read(first, lanes, mask);
    for (size_t word = 0; mask.valid() && word < record.size(); ++word) {
      record[word] = Select(mask, record[word], last[word]);
    }
    records.At(records.words() + first * format.word_count()).Store(record);
  });
  emitter.For((end + (lanes - 1)) / lanes, end_vector, 1,
              [&](Value vector) { (records + vector).Store(last); });
}

void AddRecordSortSteps(CpuKernel& kernel, const RecordSort& sort) {
  BitonicSorter sorter(sort.schedule.network);
  if (sort.schedule.chunks > 1) return SharedLineSort(kernel, sort, sorter).AddSteps();
  kernel.AddItems(sort.schedule.lines, [&](CpuTask& task, Value line) {
    Emitter& emitter = task.emitter;
    RecordArray records =
        sorter.Array(task.scratch(sorter.format().word_type(), sorter.word_count()));
    FillRecords(sorter.format(), records, emitter.Index(0), emitter.Index(sorter.vector_count()),
                sort.schedule.length, [&](Value first, int lanes, Value mask) {
                  return sort.read(task, line, first, lanes, mask);
                });
    sorter.SortLine(records);
    sort.write(task, line, records, emitter.Index(0), emitter.Index(sort.schedule.length));
  });
}

}  // namespace xjitc
