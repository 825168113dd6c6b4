// The structs through which a handler for XLA's FFI is called, laid out as in versions 0.1 to 0.6
// of its `c_api.h`. Element types are numbered as in `xjitc.h`.

#pragma once

#include <cstddef>
#include <cstdint>

namespace xjitc_v2::ffi {

inline constexpr int32_t kMajorVersion = 0;
inline constexpr int32_t kMinorVersion = 6;

// How most of them start.
struct Header {
  size_t size;
  void* extension;
};

struct Buffer {
  Header header;
  int32_t type;
  void* data;
  int64_t rank;
  const int64_t* dims;
};

// The arguments, or the results.
struct Buffers {
  Header header;
  int64_t count;
  int32_t* kinds;  // Each is 1.
  Buffer** buffers;
};

enum AttributeKind : int32_t { kArray = 1, kDictionary, kScalar, kString };

struct Text {
  const char* bytes;
  size_t size;
};

struct Scalar {
  int32_t type;
  const void* value;
};

struct Array {
  int32_t type;
  size_t count;
  const void* values;
};

struct Dictionary {
  Header header;
  int64_t count;
  AttributeKind* kinds;
  Text** names;  // Sorted.
  void** values;
};

// These three are the runtime's own, and handlers only pass them on.
struct Error;
struct Future;
struct Context;

struct Api {
  // Each takes a struct of its own.
  using Function = Error*(void* arguments);

  Header header;
  struct {
    Header header;
    int32_t major;
    int32_t minor;
  } version;
  const void* internal;
  Function* functions[32];
};

struct Frame {
  Header header;
  const Api* api;
  Context* context;
  int32_t stage;
  Buffers arguments;
  Buffers results;
  Dictionary attributes;
  Future* future;  // Set by a handler that ends later.
};
inline constexpr size_t kFrameBytes = offsetof(Frame, future);  // What handlers insist on.
inline constexpr int32_t kExecuteStage = 3;

using Handler = Error*(Frame* frame);

}  // namespace xjitc_v2::ffi
