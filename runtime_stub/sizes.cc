// Checks the ranged sizes of a run, and moves its arrays between the caller's dense buffers and the
// padded ones that the code was made for.

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <utility>
#include "runtime_stub/formula.h"
#include "runtime_stub/instance.h"

namespace xjitc_v2 {

struct Padding {
  int64_t* values;  // Of each formula, in the run.
  int32_t* sizes;   // As the modules take them.
  char* memory;
  char** rooms;  // By array, for those that are ranged.
  void** results;
};

namespace {

// An argument, or after those a result.
class Array {
 public:
  Array(const xjitc_description& description, int64_t index, const int64_t* values)
      : bound_(index < description.argument_count
                   ? description.arguments[index]
                   : description.results[index - description.argument_count]),
        formulas_(description.sizes->dims[index]),
        values_(values) {}

  const xjitc_array& bound() const { return bound_; }
  bool is_ranged() const { return formulas_ != nullptr; }
  int64_t dim(int d) const { return formulas_ ? values_[formulas_[d]] : bound_.dims[d]; }

  int64_t size_bytes() const {
    int64_t bytes = bound_.size_bytes;
    for (int d = 0; d < bound_.rank && bytes > 0; ++d) bytes = bytes / bound_.dims[d] * dim(d);
    return bytes;
  }
  bool has_padding() const { return size_bytes() < bound_.size_bytes; }

  void Pad(char* padded, const char* dense) const {
    ForEachRun([&](int64_t at, int64_t bytes) {
      std::memcpy(padded + at, dense, bytes);
      dense += bytes;
    });
  }
  void Crop(char* dense, const char* padded) const {
    ForEachRun([&](int64_t at, int64_t bytes) {
      std::memcpy(dense, padded + at, bytes);
      dense += bytes;
    });
  }

 private:
  // Gives `visit` the offset and the length of each run of live bytes of an array that has padding.
  void ForEachRun(auto visit) const {
    int last = bound_.rank - 1;
    while (dim(last) == bound_.dims[last]) --last;
    if (size_bytes() > 0) Walk(0, last, 0, bound_.size_bytes, visit);
  }

  void Walk(int d, int last, int64_t offset, int64_t span, auto& visit) const {
    int64_t stride = span / bound_.dims[d];
    if (d == last) return visit(offset, dim(d) * stride);
    for (int64_t i = 0; i < dim(d); ++i) Walk(d + 1, last, offset + i * stride, stride, visit);
  }

  const xjitc_array& bound_;
  const int64_t* formulas_;
  const int64_t* values_;
};

__attribute__((format(printf, 2, 3))) void Append(xjitc_message& message, const char* format, ...) {
  size_t length = std::strlen(message.text);
  va_list values;
  va_start(values, format);
  std::vsnprintf(message.text + length, sizeof(message.text) - length, format, values);
  va_end(values);
}

// The first values are the sizes.
void Evaluate(const xjitc_ranged_sizes& sizes, int64_t* values) {
  for (int64_t i = sizes.range_count; i < sizes.formula_count; ++i) {
    values[i] = sizes.formulas[i].Evaluate([&](int64_t formula) { return values[formula]; });
  }
}

bool EvaluateAndCheck(const xjitc_description& description, int64_t* values, xjitc_message& error) {
  const xjitc_ranged_sizes& sizes = *description.sizes;
  *error.text = 0;
  for (int64_t i = 0; i < sizes.range_count; ++i) {
    auto [name, low, high] = sizes.ranges[i];
    if (values[i] >= low && values[i] <= high) continue;
    Append(error, "the size %s is %ld, but %s was compiled for %ld..%ld", name, values[i],
           description.name, low, high);
    return false;
  }
  Evaluate(sizes, values);
  for (int64_t i = 0; i < sizes.condition_count; ++i) {
    if (values[sizes.conditions[i].formula] != 0) continue;
    Append(error, "%s cannot run with", description.name);
    for (int64_t j = 0; j < sizes.range_count; ++j)
      Append(error, " %s=%ld", sizes.ranges[j].name, values[j]);
    Append(error, ": %s", sizes.conditions[i].message);
    return false;
  }
  return true;
}

bool Create(Instance& instance) {
  const xjitc_description& description = *instance.description;
  const xjitc_ranged_sizes& sizes = *description.sizes;
  int64_t count = description.argument_count + description.result_count;
  Padding* padding = instance.padding = instance.Allocate<Padding>(1);
  if (!padding) return false;
  *padding = {instance.Allocate<int64_t>(sizes.formula_count),
              instance.Allocate<int32_t>(sizes.range_count), nullptr,
              instance.Allocate<char*>(count), instance.Allocate<void*>(description.result_count)};
  auto room_bytes = [&](int64_t i) {
    Array array(description, i, nullptr);
    return array.is_ranged() ? RoundUp(array.bound().size_bytes, kAlignment) : 0;
  };
  int64_t total_bytes = kAlignment;
  for (int64_t i = 0; i < count; ++i) total_bytes += room_bytes(i);
  // Nothing touches its pages until a run needs them.
  padding->memory = static_cast<char*>(std::calloc(total_bytes, 1));
  if (!padding->memory) xjitc_v2_fail(&instance, XJITC_OUT_OF_RESOURCES, "out of memory");
  if (instance.status != XJITC_OK) return false;
  char* next = padding->memory + (-reinterpret_cast<uintptr_t>(padding->memory) & (kAlignment - 1));
  for (int64_t i = 0; i < count; next += room_bytes(i++)) padding->rooms[i] = next;
  const void** supplied = instance.all_arguments + description.argument_count +
                          description.supplied_count - sizes.range_count;
  for (int64_t i = 0; i < sizes.range_count; ++i) supplied[i] = &padding->sizes[i];
  return true;
}

void Destroy(Instance& instance) { std::free(instance.padding->memory); }

bool ReadSizes(Instance& instance) {
  const xjitc_description& description = *instance.description;
  const xjitc_run_options& options = instance.run_options;
  Padding& padding = *instance.padding;
  if (!options.sizes || options.size_count != description.sizes->range_count) {
    return !xjitc_v2_fail(&instance, XJITC_INVALID_ARGUMENT,
                          "%s needs its %ld ranged sizes in xjitc_run_options", description.name,
                          description.sizes->range_count);
  }
  for (size_t i = 0; i < options.size_count; ++i)
    padding.sizes[i] = static_cast<int32_t>(padding.values[i] = options.sizes[i]);
  xjitc_message error;
  return EvaluateAndCheck(description, padding.values, error) ||
         !xjitc_v2_fail(&instance, XJITC_INVALID_ARGUMENT, "%s", error.text);
}

bool CheckBuffer(Instance& instance, const Array& array, const void* buffer, bool is_on_device) {
  if (array.size_bytes() == 0) return true;
  if (!buffer)
    return !xjitc_v2_fail(&instance, XJITC_INVALID_ARGUMENT, "%s is null", array.bound().name);
  return !is_on_device || !xjitc_v2_fail(&instance, XJITC_UNSUPPORTED,
                                         "%s is short of its bound, so it must be in host memory",
                                         array.bound().name);
}

// `Buffers` sees only the room of such a result, and not the caller's buffer.
bool CheckApart(Instance& instance, void* const* results, int64_t result) {
  const xjitc_description& description = *instance.description;
  auto range = [&](int64_t i) {
    auto begin = reinterpret_cast<uintptr_t>(results[i]);
    return std::pair(
        begin, begin + Array(description, description.argument_count + i, instance.padding->values)
                           .size_bytes());
  };
  auto [begin, end] = range(result);
  for (int64_t i = 0; i < description.result_count && begin < end; ++i) {
    auto [other_begin, other_end] = range(i);
    if (i == result || other_begin == other_end || other_end <= begin || end <= other_begin)
      continue;
    return !xjitc_v2_fail(
        &instance, XJITC_INVALID_ARGUMENT,
        "result %ld (%s) overlaps result %ld (%s); each needs a buffer of its own", result,
        description.results[result].name, i, description.results[i].name);
  }
  return true;
}

void* const* Pad(Instance& instance, void* const* results) {
  const xjitc_description& description = *instance.description;
  Padding& padding = *instance.padding;
  if (!ReadSizes(instance)) return nullptr;
  for (int64_t i = 0; i < description.argument_count; ++i) {
    Array array(description, i, padding.values);
    if (!array.is_ranged() || !array.has_padding()) continue;
    const void*& argument = instance.all_arguments[i];
    if (!CheckBuffer(instance, array, argument, std::exchange(instance.all_on_device[i], 0)))
      return nullptr;
    array.Pad(padding.rooms[i], static_cast<const char*>(argument));
    argument = padding.rooms[i];
  }
  const uint8_t* on_device = instance.run_options.results_on_device;
  for (int64_t i = 0; i < description.result_count; ++i) {
    Array array(description, description.argument_count + i, padding.values);
    padding.results[i] = results ? results[i] : nullptr;
    if (!array.is_ranged() || !array.has_padding()) continue;
    if (!CheckBuffer(instance, array, padding.results[i], on_device && on_device[i]) ||
        (results && !CheckApart(instance, results, i)))
      return nullptr;
    padding.results[i] = padding.rooms[description.argument_count + i];
  }
  return padding.results;
}

void Crop(Instance& instance, void* const* results) {
  const xjitc_description& description = *instance.description;
  Padding& padding = *instance.padding;
  for (int64_t i = 0; results && i < description.result_count; ++i) {
    if (padding.results[i] == results[i]) continue;
    Array(description, description.argument_count + i, padding.values)
        .Crop(static_cast<char*>(results[i]), static_cast<char*>(padding.results[i]));
  }
}

// The least size, in its range or not, at which the clue's dimension is at least `wanted`.
void Solve(const xjitc_ranged_sizes& sizes, const xjitc_size_clue& clue, int64_t wanted,
           int64_t* values) {
  const int64_t* formulas = sizes.dims[clue.argument];
  int64_t& size = values[clue.size];
  int64_t low = 0;
  for (int64_t high = INT32_MAX; low < high;) {
    size = (low + high) / 2;
    Evaluate(sizes, values);
    values[formulas[clue.dimension]] < wanted ? low = size + 1 : high = size;
  }
  size = low;
}

bool Infer(const xjitc_description& description, const int64_t* const* argument_dims,
           int64_t* values, xjitc_message& error) {
  const xjitc_ranged_sizes& sizes = *description.sizes;
  for (int64_t i = 0; i < sizes.range_count; ++i) values[i] = sizes.ranges[i].low;
  for (int64_t i = 0; i < sizes.clue_count; ++i) {
    const xjitc_size_clue& clue = sizes.clues[i];
    Solve(sizes, clue, argument_dims[clue.argument][clue.dimension], values);
  }
  if (!EvaluateAndCheck(description, values, error)) return false;
  for (int64_t i = 0; i < description.argument_count; ++i) {
    Array array(description, i, values);
    for (int d = 0; d < array.bound().rank; ++d) {
      if (argument_dims[i][d] == array.dim(d)) continue;
      Append(error, "dimension %d of %s is %ld, but must be %ld with", d, array.bound().name,
             argument_dims[i][d], array.dim(d));
      for (int64_t j = 0; j < sizes.range_count; ++j)
        Append(error, " %s=%ld", sizes.ranges[j].name, values[j]);
      return false;
    }
  }
  return true;
}

int InferSizes(const xjitc_description& description, const int64_t* const* argument_dims,
               int64_t* sizes, int64_t* const* result_dims, xjitc_message* error) {
  auto* values =
      static_cast<int64_t*>(std::calloc(description.sizes->formula_count, sizeof(int64_t)));
  if (!values) {
    std::strcpy(error->text, "out of memory");
    return XJITC_OUT_OF_RESOURCES;
  }
  bool is_found = Infer(description, argument_dims, values, *error);
  std::memcpy(sizes, values, description.sizes->range_count * sizeof(int64_t));
  for (int64_t i = 0; is_found && result_dims && i < description.result_count; ++i) {
    Array array(description, description.argument_count + i, values);
    for (int d = 0; d < array.bound().rank; ++d) result_dims[i][d] = array.dim(d);
  }
  std::free(values);
  return is_found ? XJITC_OK : XJITC_INVALID_ARGUMENT;
}

}  // namespace

extern "C" const xjitc_size_functions xjitc_v2_size_functions = {Create, Destroy, Pad, Crop,
                                                                 InferSizes};

}  // namespace xjitc_v2
