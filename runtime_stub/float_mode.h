// The floating-point state that generated code runs in: round to nearest, no traps, and subnormals
// flushed to zero, as XLA has it. Arithmetic on subnormals is many times slower on some CPUs.

#pragma once

#include <cstdint>

namespace xjitc_v2 {

// Sets that state for this thread, and gives the caller's own back when the scope ends.
class ScopedFloatMode {
 public:
  ScopedFloatMode() : saved_(Read()) { Write(kMode); }
  ~ScopedFloatMode() { Write(saved_); }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;

 private:
#if defined(__x86_64__)
  using State = uint32_t;
  // MXCSR: flush to zero, all exceptions masked, denormals are zero. The exception flags start out
  // raised, since raising one takes far longer than the instruction that does it.
  static constexpr State kMode = 0x8000 | 0x1f80 | 0x40 | 0x3f;
  static State Read() {
    State state;
    asm volatile("stmxcsr %0" : "=m"(state));
    return state;
  }
  static void Write(State state) { asm volatile("ldmxcsr %0" : : "m"(state) : "memory"); }
#elif defined(__aarch64__)
  struct State {
    uint64_t control;
    uint64_t status;
  };
  static constexpr State kMode = {.control = uint64_t{1} << 24, .status = 0};  // FPCR.FZ
  static State Read() {
    State state;
    asm volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(state.control), "=r"(state.status));
    return state;
  }
  static void Write(State state) {
    asm volatile("msr fpcr, %0\n\tmsr fpsr, %1"
                 :
                 : "r"(state.control), "r"(state.status)
                 : "memory");
  }
#else
  // Other CPUs run in the caller's state.
  using State = int;
  static constexpr State kMode = 0;
  static State Read() { return 0; }
  static void Write(State) {}
#endif

  State saved_;
};

}  // namespace xjitc_v2
