#include "codegen/cpu/sorting/bitonic.h"

#include "absl/strings/str_cat.h"
#include "codegen/emit/subroutine.h"

namespace xjitc {

void BitonicSorter::Call(absl::string_view role, const Run& run, const Values& extras,
                         absl::FunctionRef<void(const Run&, const Values&)> body) const {
  std::string name = absl::StrCat("bitonic_", role, "_", Spelling(format_.word_type()), "x",
                                  format_.word_count(), "x", lanes_, "x", block_);
  Values arguments = {run.present, run.size};
  arguments.insert(arguments.end(), extras.begin(), extras.end());
  CallSubroutine(name, run.records.words(), arguments, [&](Pointer words, const Values& in) {
    body({Array(words), in[0], in[1]}, {in.begin() + 2, in.end()});
  });
}

void BitonicSorter::ApplyToVectors(const Stages& stages,
                                   const std::vector<RecordArray>& places) const {
  std::vector<Record> vectors;
  for (const RecordArray& place : places) vectors.push_back(place.Load());
  ApplyStages(stages, vectors);
  for (size_t i = 0; i < places.size(); ++i) places[i].Store(vectors[i]);
}

void BitonicSorter::ApplyToBlock(const Stages& stages, const RecordArray& records) const {
  std::vector<RecordArray> places;
  for (int i = 0; i < block_; ++i) places.push_back(records + i);
  ApplyToVectors(stages, places);
}

void BitonicSorter::Apply(Pass pass, const Run& whole, Value first_group, Value end_group) const {
  bool merges = pass == Pass::kMerge;
  Stages stages = (merges ? MergeStages : SplitStages)(block_ * lanes_, lanes_);
  auto body = [&](const Run& run, const Values& groups) {
    Emitter& emitter = run.size.emitter();
    RecordArray missing =
        Array(emitter.StackArray(format_.word_type(), int64_t{format_.word_count()} * lanes_));
    missing.Store(format_.Last(emitter, lanes_));
    Value part = run.size / block_;
    Value end = merges ? groups[1] : Min(groups[1], run.present - part);
    emitter.For(groups[0], end, 1, [&](Value group) {
      std::vector<RecordArray> places;
      for (int i = 0; i < block_; ++i) {
        Value offset = merges && i >= block_ / 2 ? part - 1 - group : group;
        Value vector = offset + part * i;
        Pointer words = (run.records + vector).words();
        places.push_back(Array(Select(vector < run.present, words, missing.words())));
      }
      ApplyToVectors(stages, places);
    });
  };
  Call(merges ? "merge" : "split", whole, {first_group, end_group}, body);
}

// Parts shorter than a block are finished as whole blocks, since a stage can be repeated
// harmlessly.
void BitonicSorter::ApplyAndFinish(Pass pass, const Run& run) const {
  Emitter& emitter = run.size.emitter();
  Value part = run.size / block_;
  Apply(pass, run, emitter.Index(0), part);
  part = Max(part, block_);
  emitter.For(0, Min(run.present, run.size), part,
              [&](Value first) { Finish({run.records + first, run.present - first, part}); });
}

void BitonicSorter::Finish(const Run& whole) const {
  Call("finish", whole, {}, [&](const Run& run, const Values&) {
    run.size.emitter().If(
        run.size <= block_, [&] { ApplyToBlock(SplitStages(block_ * lanes_), run.records); },
        [&] { ApplyAndFinish(Pass::kSplit, run); });
  });
}

void BitonicSorter::Sort(const Run& whole) const {
  Call("sort", whole, {}, [&](const Run& run, const Values&) {
    Emitter& emitter = run.size.emitter();
    emitter.If(
        run.size <= block_, [&] { ApplyToBlock(SortStages(block_ * lanes_), run.records); },
        [&] {
          Value half = run.size / 2;
          Sort({run.records, run.present, half});
          emitter.If(run.present > half, [&] {
            Sort({run.records + half, run.present - half, half});
            ApplyAndFinish(Pass::kMerge, run);
          });
        });
  });
}

void BitonicSorter::SortLine(const RecordArray& records) const {
  Emitter& emitter = records.words().emitter();
  Run line = {records, emitter.Index(vector_count_), emitter.Index(whole_run())};
  if (vector_count_ > block_) return Sort(line);
  Call("block", line, {}, [&](const Run& run, const Values&) {
    ApplyToBlock(SortStages(block_ * lanes_), run.records);
  });
}

}  // namespace xjitc
