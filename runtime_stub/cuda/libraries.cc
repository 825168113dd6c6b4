// Neither library is ever unloaded: both keep threads and exit handlers of their own.

#include "runtime_stub/cuda/libraries.h"

#include <dlfcn.h>

#include <cstdio>

namespace xjitc_v2::cuda {
namespace {

template <typename Function>
bool Find(void* library, const char* symbol, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, symbol));
  return function != nullptr;
}

}  // namespace

int32_t Driver::Load(xjitc_group* group) {
  const char* program = group->description->name;
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) {
    return xjitc_v2_fail(group, XJITC_UNSUPPORTED,
                         "%s needs an NVIDIA GPU, and its driver cannot be loaded: %s", program,
                         dlerror());
  }
  constexpr int kOldestVersion = 11040;
  if (int (*get_version)(int*); Find(library, "cuDriverGetVersion", get_version)) {
    get_version(&version);
  }
  bool is_usable = version >= kOldestVersion;
#define XJITC_CUDA_FUNCTION(name, symbol, ...) is_usable &= Find(library, #symbol, name);
#define XJITC_CUDA_CONSTANT(...)
#include "runtime_stub/cuda/driver.def"
  if (!is_usable) {
    return xjitc_v2_fail(group, XJITC_UNSUPPORTED,
                         "%s needs a driver for CUDA 11.4 or later, and this one is for CUDA %d.%d",
                         program, version / 1000, version % 1000 / 10);
  }
  if (version >= 12030) Find(library, "cuGraphAddDependencies_v2", AddEdges);
  if (int result = Init(0)) {
    return xjitc_v2_fail(group, XJITC_UNSUPPORTED,
                         "%s needs an NVIDIA GPU, and its driver does not start: %s", program,
                         Explain(result));
  }
  return XJITC_OK;
}

const char* Driver::Explain(int result) const {
  const char* text = nullptr;
  return ErrorString(result, &text) == 0 ? text : "an unknown error";
}

bool Cublas::Load(int release) {
  char name[32];
  std::snprintf(name, sizeof(name), "libcublasLt.so.%d", release);
  void* library = dlopen(name, RTLD_NOW);
  bool is_usable = library != nullptr;
#define XJITC_CUDA_FUNCTION(name, symbol, ...) \
  is_usable = is_usable && Find(library, #symbol, name);
#define XJITC_CUDA_CONSTANT(...)
#include "runtime_stub/cuda/cublas.def"
  return is_usable;
}

}  // namespace xjitc_v2::cuda
