// Tells a handler that was written for XLA's FFI from an `xjitc_function`.
//
// Both are C functions of one pointer, so a linker takes either, and neither survives a trial call
// that is meant for the other. But one frame can serve both. A handler first follows the frame's
// second word, and if that leads to a request for its metadata, answers it and does nothing else.
// To an `xjitc_function` the frame is an ordinary call, and that word is its name.
//
// The request has room for only 8 bytes of the name. So the frame is used only for a function that
// is linked together with XLA's FFI, and only until it has proved to be an `xjitc_function`.

#pragma once

#include <link.h>

#include <cstdint>
#include <cstring>
#include <optional>

#include "runtime_stub/ffi/layouts.h"
#include "runtime_stub/xjitc.h"

namespace xjitc_v2 {

// Whether a loaded file has a text that every handler made by XLA's C++ headers refers to.
inline bool HoldsXlaFfi(const dl_phdr_info& file) {
  // Completed here, or else the search would find this very constant.
  char text[] = "?LA_FFI_CallFrame";
  *static_cast<volatile char*>(text) = 'X';
  for (int i = 0; i < file.dlpi_phnum; ++i) {
    const ElfW(Phdr) & segment = file.dlpi_phdr[i];
    if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    const void* start = reinterpret_cast<const void*>(file.dlpi_addr + segment.p_vaddr);
    if (memmem(start, segment.p_filesz, text, sizeof(text) - 1)) return true;
  }
  return false;
}

inline bool Contains(const dl_phdr_info& file, xjitc_function* function) {
  uintptr_t address = reinterpret_cast<uintptr_t>(function) - file.dlpi_addr;
  for (int i = 0; i < file.dlpi_phnum; ++i) {
    const ElfW(Phdr) & segment = file.dlpi_phdr[i];
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz) return true;
  }
  return false;
}

// Calls `found(i)` for each function that may be a handler. It searches each file once.
template <typename Found>
void FindPossibleXlaHandlers(xjitc_function* const* functions, int64_t count, Found found) {
  auto search = [&](const dl_phdr_info& file) {
    bool holds_ffi = false;
    for (int64_t i = 0; i < count; ++i) {
      if (!Contains(file, functions[i])) continue;
      holds_ffi = holds_ffi || HoldsXlaFfi(file);
      if (!holds_ffi) return;
      found(i);
    }
  };
  auto visit = [](dl_phdr_info* file, size_t, void* closure) {
    (*static_cast<decltype(search)*>(closure))(*file);
    return 0;
  };
  dl_iterate_phdr(visit, &search);
}

// Makes the call and gives its status, or nothing if `function` turns out to be a handler.
inline std::optional<int> CallUnlessXlaHandler(xjitc_function* function, const xjitc_call& call) {
  struct Metadata {
    size_t size = sizeof(Metadata);
    size_t version_size = 0;  // The first thing that a handler writes.
    char rest[112] = {};
  } metadata;
  struct Request {
    char size_and_name[8] = {};  // As a number, any name is a size that suffices.
    int32_t type = 1;            // XLA_FFI_Extension_Metadata
    void* next = nullptr;
    Metadata* metadata;
  } request = {.metadata = &metadata};
  struct Frame {
    xjitc_call call;
    char rest[ffi::kFrameBytes - sizeof(xjitc_call)] = {};
  } frame = {call};
  std::memcpy(request.size_and_name, call.name, strnlen(call.name, sizeof(request.size_and_name)));
  frame.call.size = sizeof(frame);
  frame.call.name = request.size_and_name;
  int status = function(&frame.call);
  return metadata.version_size == 0 ? std::optional(status) : std::nullopt;
}

}  // namespace xjitc_v2
