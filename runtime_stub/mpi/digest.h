// Short stand-ins for a program and its arguments, by which ranks tell that they have the same.

#pragma once

#include <cstdint>
#include <cstring>

#include "runtime_stub/abi.h"

namespace xjitc_v2::mpi {

// A change to `word` alone always changes the result.
inline uint64_t Mix(uint64_t digest, uint64_t word) {
  return (digest ^ (digest >> 29) ^ word) * 0x9E3779B97F4A7C15;
}

// Several lanes keep the multiplier busy.
inline uint64_t DigestOfBytes(const void* data, int64_t size_bytes) {
  constexpr int kLanes = 8;
  const char* bytes = static_cast<const char*>(data);
  uint64_t lanes[kLanes] = {};
  int64_t at = 0;
  while (size_bytes - at >= static_cast<int64_t>(sizeof(lanes))) {
    for (uint64_t& lane : lanes) {
      uint64_t word;
      std::memcpy(&word, bytes + at, sizeof(word));
      lane = Mix(lane, word);
      at += sizeof(word);
    }
  }
  uint64_t digest = size_bytes;
  for (uint64_t lane : lanes) digest = Mix(digest, lane);
  for (; at < size_bytes; ++at) digest = Mix(digest, static_cast<uint8_t>(bytes[at]));
  return digest;
}

// Of what decides the messages between ranks. Each may have code for a CPU of its own.
inline uint64_t DigestOfProgram(const xjitc_description& description) {
  uint64_t digest = DigestOfBytes(description.name, std::strlen(description.name));
  digest = Mix(digest, description.instance_count);
  for (int64_t i = 0; i < description.result_count; ++i) {
    digest = Mix(digest, description.results[i].size_bytes);
  }
  for (int64_t i = 0; i < description.channel_count; ++i) {
    digest = Mix(digest, description.channels[i].size_bytes);
  }
  return digest;
}

struct ArgumentDigest {
  uint64_t digest;
  uint64_t stamp;  // Of the promise under which it was taken, or 0.
  uint64_t current_stamp;
};

// Of the run's arguments in host memory. `known` has an entry for each, and lasts between runs, so
// that one that is promised to be unchanged is read once.
inline uint64_t DigestOfArguments(const xjitc_group& group, ArgumentDigest* known) {
  const xjitc_description& description = *group.description;
  for (int64_t i = 0; i < description.instance_count; ++i) {
    const xjitc_module_instance& described = description.instances[i];
    for (int64_t j = 0; j < described.module->argument_count; ++j) {
      int64_t index = described.arguments[j].index;
      if (index < description.argument_count)
        known[index].current_stamp = group.contexts[i].argument_stamps[j];
    }
  }
  const uint8_t* on_device = group.run_options.arguments_on_device;
  uint64_t digest = 0;
  for (int64_t i = 0; i < description.argument_count; ++i) {
    ArgumentDigest& own = known[i];
    int64_t size_bytes = description.arguments[i].size_bytes;
    if (size_bytes == 0 || (on_device && on_device[i])) continue;
    if (own.current_stamp == 0 || own.current_stamp != own.stamp) {
      own.digest = DigestOfBytes(group.arguments[i], size_bytes);
      own.stamp = own.current_stamp;
    }
    digest = Mix(digest, own.digest);
  }
  return digest;
}

}  // namespace xjitc_v2::mpi
