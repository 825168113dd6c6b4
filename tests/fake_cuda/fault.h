// How the stand-in driver fails. A fault unwinds to the driver's entry point, which prints the
// message and returns the code.

#pragma once

#include <cuda.h>

#include <sstream>
#include <string>

namespace fake_cuda {

struct Fault {
  CUresult code;
  std::string message;
};

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(CUresult code, const Parts&... parts) {
  std::ostringstream message;
  ((message << parts), ...);
  throw Fault{code, message.str()};
}

template <typename... Parts>
void Require(bool condition, CUresult code, const Parts&... parts) {
  if (!condition) Fail(code, parts...);
}

}  // namespace fake_cuda
