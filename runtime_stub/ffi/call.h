// Calls a handler for XLA's FFI on the arrays of an `xjitc_call`.
//
// The compiler says what else the handler needs in a table of 64-bit words, without pointers:
//
//   table       attribute count in all, alias count, (result, operand) for each alias, dictionary
//   dictionary  count, and for each in the order of the names: bytes of the name, kind, value
//   value       a dictionary; or bytes; or for a scalar or an array: type, element count, bytes
//   bytes       their number, and then they and at least one zero, up to a whole word
//
// A first word below zero says that the `backend_config` is no dictionary of such values.

#pragma once

#include <sched.h>
#include <cstdio>

#include "runtime_stub/ffi/api.h"

namespace xjitc_v2::ffi {

// Builds a frame in memory that is known to suffice.
class FrameBuilder {
 public:
  static size_t BytesFor(size_t buffer_count, int64_t attribute_count) {
    constexpr size_t kLinks = 4 * sizeof(void*);
    return (buffer_count + 2) * (sizeof(Buffer) + kLinks) +
           (attribute_count + 1) * (sizeof(Dictionary) + sizeof(Text) + kLinks);
  }

  FrameBuilder(void* memory, const int64_t* words)
      : free_(static_cast<char*>(memory)), words_(words) {}

  int64_t Word() { return *words_++; }

  Buffers Describe(const xjitc_buffer* arrays, size_t count) {
    Buffers list = {{sizeof(Buffers), nullptr},
                    static_cast<int64_t>(count),
                    New<int32_t>(count),
                    New<Buffer*>(count)};
    for (size_t i = 0; i < count; ++i) {
      list.kinds[i] = 1;
      list.buffers[i] = Put(Buffer{{sizeof(Buffer), nullptr},
                                   arrays[i].type,
                                   arrays[i].data,
                                   arrays[i].rank,
                                   arrays[i].dims});
    }
    return list;
  }

  Dictionary ReadDictionary() {
    int64_t count = Word();
    Dictionary all = {{sizeof(Dictionary), nullptr},
                      count,
                      New<AttributeKind>(count),
                      New<Text*>(count),
                      New<void*>(count)};
    for (int64_t i = 0; i < count; ++i) {
      all.names[i] = Put(ReadBytes());
      all.kinds[i] = static_cast<AttributeKind>(Word());
      all.values[i] = ReadValue(all.kinds[i]);
    }
    return all;
  }

 private:
  template <typename T>
  T* New(size_t count) {
    T* start = reinterpret_cast<T*>(free_);
    free_ += (count * sizeof(T) + 7) / 8 * 8;
    return start;
  }

  template <typename T>
  T* Put(const T& value) {
    return &(*New<T>(1) = value);
  }

  Text ReadBytes() {
    auto size = static_cast<size_t>(Word());
    Text text = {reinterpret_cast<const char*>(words_), size};
    words_ += size / 8 + 1;
    return text;
  }

  void* ReadValue(AttributeKind kind) {
    if (kind == kDictionary) return Put(ReadDictionary());
    if (kind == kString) return Put(ReadBytes());
    auto type = static_cast<int32_t>(Word());
    auto count = static_cast<size_t>(Word());
    const void* values = ReadBytes().bytes;
    return kind == kScalar ? static_cast<void*>(Put(Scalar{type, values}))
                           : Put(Array{type, count, values});
  }

  char* free_;
  const int64_t* words_;
};

inline Error* Execute(Handler* handler, const xjitc_call& call, const int64_t* table,
                      Context& context) {
  if (table[0] < 0) {
    return MakeError(
        kUnimplemented,
        "its attributes must be numbers, strings, arrays of numbers, and dictionaries of those");
  }
  void* memory =
      std::malloc(FrameBuilder::BytesFor(call.input_count + call.output_count, table[0]));
  if (!memory) return &no_memory;
  FrameBuilder builder(memory, table + 1);
  Frame frame = {{kFrameBytes, nullptr}, &kApi, &context, kExecuteStage};
  frame.arguments = builder.Describe(call.inputs, call.input_count);
  frame.results = builder.Describe(call.outputs, call.output_count);
  // XLA gives both ends of an alias one address. The result starts with the operand's values.
  for (int64_t aliases = builder.Word(); aliases > 0; --aliases) {
    void* data = call.outputs[builder.Word()].data;
    frame.arguments.buffers[builder.Word()]->data = data;
  }
  frame.attributes = builder.ReadDictionary();
  Error* error = handler(&frame);
  if (Future* future = frame.future) {
    while (!future->is_done.load(std::memory_order_acquire)) sched_yield();
    error = future->error;
    std::free(future);
  }
  std::free(memory);
  return error;
}

// Gives 0, or else the handler's code, with its message in `call.error`.
inline int Call(xjitc_function* handler, const xjitc_call& call, const int64_t* table,
                Context context) {
  Error* error =
      Execute(reinterpret_cast<Handler*>(reinterpret_cast<void*>(handler)), call, table, context);
  if (!error) return 0;
  std::snprintf(call.error, call.error_capacity, "%s", error->message);
  int code = error->code != 0 ? error->code : 1;
  Destroy(error);
  return code;
}

}  // namespace xjitc_v2::ffi
