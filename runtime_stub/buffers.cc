#include "runtime_stub/buffers.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime_stub/instance.h"

namespace xjitc_v2 {
namespace {

// Above this, a hidden second copy of the results costs more than an error that asks for an alias.
constexpr int64_t kMaxRoomBytes = 16 << 20;
// In place of the index of a result.
constexpr int64_t kArena = -1;

uintptr_t AddressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

bool AreSame(const void* const* given, const void* const* known, int64_t count) {
  if (!given) return count == 0;
  for (int64_t i = 0; i < count; ++i) {
    if (given[i] != known[i]) return false;
  }
  return true;
}

void CopyTable(const auto* from_or_null, auto* to, int64_t count) {
  for (int64_t i = 0; from_or_null && i < count; ++i) to[i] = from_or_null[i];
}

[[gnu::always_inline]] inline bool CheckNotNull(Instance& instance, const char* role,
                                                const void* const* buffers,
                                                const xjitc_array* arrays, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if ((!buffers || !buffers[i]) && arrays[i].size_bytes > 0) {
      return !xjitc_v2_fail(&instance, XJITC_INVALID_ARGUMENT, "%s %ld (%s) is null", role, i,
                            arrays[i].name);
    }
  }
  return true;
}

[[gnu::cold]] void FailInArena(Instance& instance, const char* role, int64_t index,
                               const xjitc_array* arrays) {
  xjitc_v2_fail(&instance, XJITC_INVALID_ARGUMENT, "%s %ld (%s) overlaps xjitc_options.arena", role,
                index, arrays[index].name);
}

[[gnu::cold]] void FailForResults(Instance& instance, int64_t one, int64_t other) {
  const xjitc_array* results = instance.description->results;
  auto [first, second] = std::minmax(one, other);
  if (first == kArena) return FailInArena(instance, "result", second, results);
  xjitc_v2_fail(&instance, XJITC_INVALID_ARGUMENT,
                "result %ld (%s) overlaps result %ld (%s); each needs a buffer of its own", first,
                results[first].name, second, results[second].name);
}

bool IsSet(const uint8_t* flags_or_null, int64_t i) { return flags_or_null && flags_or_null[i]; }

}  // namespace

struct Buffers::Range {
  uintptr_t begin;
  uintptr_t end;
  int64_t result;
};

bool Buffers::Create(Instance& instance) {
  const xjitc_description& description = *instance.description;
  for (Accepted& accepted : accepted_) {
    accepted.arguments = instance.Allocate<const void*>(description.argument_count);
    accepted.results = instance.Allocate<const void*>(description.result_count);
  }
  written_ = instance.Allocate<Range>(description.result_count + 1);
  diverted_results_ = instance.Allocate<void*>(description.result_count);
  for (int64_t i = 0; description.argument_count > 0 && i < description.result_count; ++i) {
    int64_t size_bytes = RoundUp(description.results[i].size_bytes, kAlignment);
    if (size_bytes <= kMaxRoomBytes)
      room_bytes_ = std::min(room_bytes_ + size_bytes, kMaxRoomBytes);
  }
  // Nothing touches its pages until a run needs them.
  room_ = static_cast<char*>(std::aligned_alloc(kAlignment, room_bytes_ + kAlignment));
  if (!room_) xjitc_v2_fail(&instance, XJITC_OUT_OF_RESOURCES, "out of memory");
  return instance.status == XJITC_OK;
}

void Buffers::Destroy() { std::free(room_); }

// Gives their end, or null if two overlap.
[[gnu::always_inline]] inline Buffers::Range* Buffers::SortWrittenRanges(Instance& instance,
                                                                         void* const* results) {
  const xjitc_description& description = *instance.description;
  Range* end = written_;
  auto add = [&](const void* start, int64_t size_bytes, int64_t result) {
    if (size_bytes > 0) *end++ = {AddressOf(start), AddressOf(start) + size_bytes, result};
  };
  for (int64_t i = 0; results && i < description.result_count; ++i) {
    add(results[i], description.results[i].size_bytes, i);
  }
  if (instance.options.arena) add(instance.options.arena, instance.options.arena_bytes, kArena);
  auto by_address = [](const Range& a, const Range& b) { return a.begin < b.begin; };
  if (!std::is_sorted(written_, end, by_address)) {
    // A heap takes half the code that `std::sort` does, in every program.
    std::make_heap(written_, end, by_address);
    std::sort_heap(written_, end, by_address);
  }
  const Range* clash = std::adjacent_find(
      written_, end, [](const Range& low, const Range& high) { return high.begin < low.end; });
  if (clash == end) return end;
  FailForResults(instance, clash[0].result, clash[1].result);
  return nullptr;
}

bool Buffers::Divert(Instance& instance, int64_t result, int64_t argument, int64_t& used_bytes) {
  const xjitc_description& description = *instance.description;
  const xjitc_run_options& options = instance.run_options;
  bool is_on_device =
      IsSet(options.results_on_device, result) || IsSet(options.arguments_on_device, argument);
  diverted_results_[result] = room_ + used_bytes;
  used_bytes += RoundUp(description.results[result].size_bytes, kAlignment);
  if (!is_on_device && used_bytes <= room_bytes_) return true;
  return !xjitc_v2_fail(
      &instance, XJITC_INVALID_ARGUMENT,
      "result %ld (%s) overlaps argument %ld (%s), %s; pass separate buffers, or one pointer for "
      "an "
      "alias that the program declares: by donate_argnums in JAX, or input_output_alias in HLO",
      result, description.results[result].name, argument, description.arguments[argument].name,
      is_on_device ? "in GPU memory" : "and there is too much to copy");
}

void* const* Buffers::Check(Instance& instance, const void* const* arguments,
                            void* const* results) {
  const xjitc_description& description = *instance.description;
  for (const Accepted& accepted : accepted_) {
    if (accepted.is_set && AreSame(results, accepted.results, description.result_count) &&
        AreSame(arguments, accepted.arguments, description.argument_count)) {
      return results;
    }
  }
  return CheckAfresh(instance, arguments, results);
}

void* const* Buffers::CheckAfresh(Instance& instance, const void* const* arguments,
                                  void* const* results) {
  const xjitc_description& description = *instance.description;
  int64_t argument_count = description.argument_count;
  int64_t result_count = description.result_count;
  if (!CheckNotNull(instance, "argument", arguments, description.arguments, argument_count) ||
      !CheckNotNull(instance, "result", results, description.results, result_count)) {
    return nullptr;
  }
  Range* written_end = SortWrittenRanges(instance, results);
  if (!written_end) return nullptr;

  int64_t used_bytes = 0;
  for (int64_t i = 0; i < argument_count; ++i) {
    const xjitc_array& array = description.arguments[i];
    if (array.size_bytes == 0) continue;
    uintptr_t begin = AddressOf(arguments[i]);
    const Range* range = std::partition_point(
        written_, written_end, [&](const Range& written) { return written.end <= begin; });
    for (; range != written_end && range->begin < begin + array.size_bytes; ++range) {
      int64_t result = range->result;
      if (result == kArena) {
        FailInArena(instance, "argument", i, description.arguments);
        return nullptr;
      }
      if (result == array.alias && range->begin == begin) continue;
      if (used_bytes == 0) CopyTable(results, diverted_results_, result_count);
      bool is_diverted = diverted_results_[result] != results[result];
      if (!is_diverted && !Divert(instance, result, i, used_bytes)) return nullptr;
    }
  }
  if (used_bytes > 0) return diverted_results_;
  Accepted& accepted = accepted_[std::exchange(older_, 1 - older_)];
  CopyTable(arguments, accepted.arguments, argument_count);
  CopyTable(results, accepted.results, result_count);
  accepted.is_set = true;
  return results;
}

void Buffers::Deliver(const xjitc_description& description, void* const* results) const {
  for (int64_t i = 0; i < description.result_count; ++i) {
    if (diverted_results_[i] == results[i]) continue;
    std::memcpy(results[i], diverted_results_[i], description.results[i].size_bytes);
  }
}

}  // namespace xjitc_v2
