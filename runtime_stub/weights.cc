// Finds a program's weight file, checks that it is the one that the code was made for, and points
// the program's weights into it.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "runtime_stub/instance.h"

namespace xjitc_v2 {

// The instances of a process share one mapping of a file, so that its pages are faulted in once.
struct MappedFile {
  static constexpr int32_t kBusy = -1;

  int32_t users;  // Atomic. 0 if the slot is free.
  dev_t device;
  ino_t inode;
  void* start;
  int64_t size_bytes;
};

namespace {

MappedFile shared_files[16];

void Release(MappedFile& file) {
  void* start = file.start;
  int64_t size_bytes = file.size_bytes;
  if (std::atomic_ref(file.users).fetch_sub(1) == 1) munmap(start, size_bytes > 0 ? size_bytes : 1);
}

MappedFile* FindShared(const struct stat& status) {
  for (MappedFile& file : shared_files) {
    std::atomic_ref users(file.users);
    int32_t count = users.load();
    while (count > 0 && !users.compare_exchange_weak(count, count + 1)) {
    }
    if (count <= 0) continue;
    if (file.device == status.st_dev && file.inode == status.st_ino &&
        file.size_bytes == status.st_size)
      return &file;
    Release(file);
  }
  return nullptr;
}

// A shared slot, or else one of the instance's own.
MappedFile* FindSlot(Instance& instance) {
  for (MappedFile& file : shared_files) {
    int32_t free = 0;
    if (std::atomic_ref(file.users).compare_exchange_strong(free, MappedFile::kBusy)) return &file;
  }
  return instance.Allocate<MappedFile>(1);
}

// Null, and `errno` set, if it cannot be mapped.
MappedFile* Map(Instance& instance, int descriptor) {
  struct stat status;
  // glibc exports `fstat` only from 2.33 on.
  if (syscall(SYS_fstat, descriptor, &status) != 0) return nullptr;
  if (MappedFile* file = FindShared(status)) return file;
  // An empty file cannot be mapped, and is refused later for what it is.
  void* start =
      mmap(nullptr, status.st_size > 0 ? status.st_size : 1, PROT_READ, MAP_SHARED, descriptor, 0);
  MappedFile* file = start != MAP_FAILED ? FindSlot(instance) : nullptr;
  if (!file) return nullptr;
  file->device = status.st_dev;
  file->inode = status.st_ino;
  file->start = start;
  file->size_bytes = status.st_size;
  std::atomic_ref(file->users).store(1);
  return file;
}

// Why these are not the bytes of `wanted`, or null.
const char* FindFault(const void* start, uint64_t size_bytes, const xjitc_weight_file& wanted) {
  xjitc_weights_header header = {};
  std::memcpy(&header, start, size_bytes < sizeof(header) ? size_bytes : sizeof(header));
  if (std::memcmp(header.magic, xjitc_weights_header::kMagic, sizeof(header.magic)) != 0) {
    return "is no weight file of xjitc; `xjitc pack` makes one from safetensors or .npz";
  }
  if (size_bytes < sizeof(header)) return "is cut short";
  if (header.version != xjitc_weights_header::kVersion)
    return "has a format from a later release of xjitc";
  if (header.digest != wanted.digest) {
    return "was made for another program, or another build of this one; `xjitc pack` makes it anew";
  }
  if (size_bytes < wanted.size_bytes) return "is cut short";
  if (reinterpret_cast<uintptr_t>(start) % 16 != 0) return "is not aligned to 16 bytes";
  return nullptr;
}

// A GPU then keeps its copy of the weights from run to run.
void PromiseWeightsUnchanged(Instance& instance) {
  const xjitc_description& description = *instance.description;
  for (int64_t i = 0; i < description.instance_count; ++i) {
    const xjitc_module_instance& described = description.instances[i];
    for (int64_t j = 0; j < described.module->argument_count; ++j) {
      int64_t weight = described.arguments[j].index - description.argument_count;
      if (weight >= 0 && weight < description.weights->count)
        instance.bound[i].argument_stamps[j] = ++instance.last_stamp;
    }
  }
}

bool Open(Instance& instance) {
  const xjitc_description& description = *instance.description;
  const xjitc_weight_file& wanted = *description.weights;
  const xjitc_options& options = instance.options;
  if (!options.weights_path == !options.weights) {
    return !xjitc_v2_fail(
        &instance, XJITC_INVALID_ARGUMENT,
        "%s needs the file %s: set either weights_path or weights in xjitc_options",
        description.name, wanted.name);
  }
  const void* start = options.weights;
  uint64_t size_bytes = options.weights_bytes;
  if (options.weights_path) {
    int descriptor = open(options.weights_path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) instance.weights = Map(instance, descriptor);
    int failure = errno;
    if (descriptor >= 0) close(descriptor);
    if (!instance.weights) {
      return !xjitc_v2_fail(&instance, XJITC_INVALID_ARGUMENT, "cannot map %s: %s",
                            options.weights_path, std::strerror(failure));
    }
    start = instance.weights->start;
    size_bytes = instance.weights->size_bytes;
  }
  if (const char* fault = FindFault(start, size_bytes, wanted)) {
    return !xjitc_v2_fail(&instance, XJITC_INVALID_ARGUMENT, "%s %s",
                          options.weights_path ? options.weights_path : "xjitc_options.weights",
                          fault);
  }
  for (int64_t i = 0; i < wanted.count; ++i) {
    instance.all_arguments[description.argument_count + i] =
        static_cast<const char*>(start) + wanted.offsets[i];
  }
  PromiseWeightsUnchanged(instance);
  return true;
}

void Close(Instance& instance) { Release(*instance.weights); }

}  // namespace

extern "C" const xjitc_weight_functions xjitc_v2_weight_functions = {Open, Close};

}  // namespace xjitc_v2
