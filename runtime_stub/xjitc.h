/* The C API of programs that xjitc compiled.
 *
 *   xjitc_instance* instance;
 *   if (xjitc_create(&model_program, NULL, &instance)) puts(xjitc_last_error());
 *   xjitc_run(instance, arguments, results);
 *   xjitc_destroy(instance);
 *
 * Functions that return `int` give 0 on success. A struct that starts with `size` only ever grows
 * at its end: zero it, set `size` to its sizeof, and then set the fields that you need. */

#ifndef XJITC_H_
#define XJITC_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define XJITC_API __attribute__((visibility("default")))
#else
#define XJITC_API
#endif

/* Why a call failed. `xjitc_last_error` has the details. */
enum {
  XJITC_OK = 0,
  XJITC_INVALID_ARGUMENT = 1,
  XJITC_UNSUPPORTED = 2,      /* This machine or runtime cannot run the program. */
  XJITC_OUT_OF_RESOURCES = 3, /* No memory, or no thread. */
  XJITC_CALLBACK_FAILED = 4,
  XJITC_PEER_FAILED = 5, /* A module waited for one that had ended. */
  XJITC_DEVICE_FAILED = 6,
  XJITC_BUSY = 7 /* Another call is using the instance, or its arena. */
};

/* Element types, numbered as in XLA's PrimitiveType. Those narrower than a byte take a byte. */
enum {
  XJITC_PRED = 1,
  XJITC_S8 = 2,
  XJITC_S16 = 3,
  XJITC_S32 = 4,
  XJITC_S64 = 5,
  XJITC_U8 = 6,
  XJITC_U16 = 7,
  XJITC_U32 = 8,
  XJITC_U64 = 9,
  XJITC_F16 = 10,
  XJITC_F32 = 11,
  XJITC_F64 = 12,
  XJITC_C64 = 15,
  XJITC_BF16 = 16,
  XJITC_C128 = 18,
  XJITC_F8E5M2 = 19,
  XJITC_F8E4M3FN = 20,
  XJITC_S4 = 21,
  XJITC_U4 = 22,
  XJITC_F8E4M3B11FNUZ = 23,
  XJITC_F8E5M2FNUZ = 24,
  XJITC_F8E4M3FNUZ = 25,
  XJITC_S2 = 26,
  XJITC_U2 = 27,
  XJITC_F8E4M3 = 28,
  XJITC_F8E3M4 = 29,
  XJITC_S1 = 30,
  XJITC_U1 = 31,
  XJITC_F4E2M1FN = 32,
  XJITC_F8E8M0FNU = 33,
  XJITC_F6E3M2FN = 35,
  XJITC_F6E2M3FN = 36,
  XJITC_F8E5M3FNU = 37
};

/* A compiled program: `model.h` declares one as `model_program`. Every call dispatches through it,
 * so programs from different releases of xjitc can share a process. */
typedef struct xjitc_program {
  uint64_t abi_version;
  const struct xjitc_functions* functions;
  const void* data;
} xjitc_program;

/* The memory and threads that runs of a program use. An instance shares nothing with others. It
 * serves one call at a time, and refuses a second with XJITC_BUSY. */
typedef struct xjitc_instance xjitc_instance;

/* ---- Custom calls and callbacks ---- */

/* A row-major array in host memory. */
typedef struct xjitc_buffer {
  void* data;
  int32_t type;
  int32_t rank;
  const int64_t* dims;
  int64_t size_bytes;
} xjitc_buffer;

/* One execution of a custom call or callback. Tuples are flattened, and tokens left out. */
typedef struct xjitc_call {
  size_t size;
  const char* name;
  const xjitc_buffer* inputs; /* Must not be written. */
  size_t input_count;
  const xjitc_buffer* outputs;
  size_t output_count;
  const char* backend_config; /* Followed by a zero byte. */
  size_t backend_config_size;
  void* user_data; /* Of the `xjitc_callback`; null in a custom call. */
  int32_t replica;
  int32_t partition;
  char* error; /* Room for a message, should the function fail. */
  size_t error_capacity;
} xjitc_call;

/* Any result but 0 ends the run. Modules run at once, so several threads may call together. */
typedef int xjitc_function(const xjitc_call* call);

typedef struct xjitc_callback {
  const char* name; /* As `xjitc_callback_name` gives it. */
  xjitc_function* function;
  void* user_data;
} xjitc_callback;

/* ---- Creating and running ---- */

/* The caller's own threads. `run` must call `work(closure, i)` once for each i below `count`, on
 * any threads and in any order, and return when all those calls have. */
typedef void xjitc_pool_function(void* pool, void (*work)(void* closure, int32_t i), void* closure,
                                 int32_t count);

typedef struct xjitc_options {
  size_t size;
  /* The default is what the program was compiled for, else the CPUs that the process may use. */
  int32_t threads;
  const char* visible_devices; /* Such as "5,3"; replaces the list given to the compiler. */
  /* Scratch memory of at least `xjitc_arena_bytes`, at any alignment. It holds nothing between
   * runs. */
  void* arena;
  size_t arena_bytes;
  xjitc_pool_function* pool_run; /* With it, kernels run on the caller's threads. */
  void* pool;
  /* Copied. One that the program's header calls optional is needed only if a run reaches it. */
  const xjitc_callback* callbacks;
  size_t callback_count;
  uint64_t seed; /* Of the `rng` op, which draws anew in each run. */
  /* A program that was compiled with --weights needs its file, NAME.weights. Give its path, and it
   * is mapped; or give its bytes, aligned to 16, which must last as long as the instance. */
  const char* weights_path;
  const void* weights;
  size_t weights_bytes;
  /* For each argument and result, nonzero if runs will pass it in GPU memory. It then gets no room
   * for a copy, until a run needs one after all. */
  const uint8_t* arguments_on_device;
  const uint8_t* results_on_device;
} xjitc_options;

typedef struct xjitc_run_options {
  size_t size;
  /* For each argument and result, nonzero if its pointer is in GPU memory. Null means none is. */
  const uint8_t* arguments_on_device;
  const uint8_t* results_on_device;
  void* stream; /* A CUstream to run on. */
  /* The value of each ranged size, in the order of `xjitc_ranged_size`. Buffers are dense at these.
   */
  const int64_t* sizes;
  size_t size_count;
} xjitc_run_options;

XJITC_API int xjitc_create(const xjitc_program* program, const xjitc_options* options_or_null,
                           xjitc_instance** instance);
/* Buffers are row-major, and need only their element's alignment. A result may overlap arguments,
 * which are otherwise never written. That costs a copy, and is refused beyond 16 MiB, unless one
 * pointer is passed for both ends of a declared alias. */
XJITC_API int xjitc_run(xjitc_instance* instance, const void* const* arguments,
                        void* const* results);
XJITC_API int xjitc_run_with(xjitc_instance* instance, const void* const* arguments,
                             void* const* results, const xjitc_run_options* options_or_null);
/* During a run it returns at once, and the end of that run frees the instance. */
XJITC_API void xjitc_destroy(xjitc_instance* instance);
/* The message of this thread's last failed call. */
XJITC_API const char* xjitc_last_error(void);

/* With `unchanged` nonzero, promises that later runs pass the same values for an argument, so that
 * what is derived from them, such as a copy on a GPU, can be kept. Promise again after a change. */
XJITC_API int xjitc_promise_unchanged(xjitc_instance* instance, size_t argument, int unchanged);

/* ---- Asking about a program ---- */

/* A ranged dimension shows its bound. */
typedef struct xjitc_array {
  const char* name;
  int32_t type;
  int32_t rank;
  const int64_t* dims;
  int64_t size_bytes;
  int64_t alias; /* The result or argument that may share its buffer, or -1. */
} xjitc_array;

/* A size that each run chooses. Both ends belong to its range. */
typedef struct xjitc_size {
  const char* name;
  int64_t low;
  int64_t high;
} xjitc_size;

/* Each of these gives null for the first index past the end. */
XJITC_API const xjitc_array* xjitc_argument(const xjitc_program* program, size_t index);
XJITC_API const xjitc_array* xjitc_result(const xjitc_program* program, size_t index);
XJITC_API const char* xjitc_callback_name(const xjitc_program* program, size_t index);
XJITC_API const xjitc_size* xjitc_ranged_size(const xjitc_program* program, size_t index);

/* For a program with ranged sizes: from the dimensions of each argument, finds those sizes and the
 * dimensions of each result. It fails where a run with them would. */
XJITC_API int xjitc_infer_sizes(const xjitc_program* program, const int64_t* const* argument_dims,
                                int64_t* sizes, int64_t* const* result_dims);

/* The size of `xjitc_options.arena` that these options need on this machine. */
XJITC_API size_t xjitc_arena_bytes(const xjitc_program* program,
                                   const xjitc_options* options_or_null);

#ifdef __cplusplus
}
#endif

#endif /* XJITC_H_ */
