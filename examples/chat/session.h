// One conversation with the compiled model: its cache, and the scores of the next token.

#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <memory>
#include "chat.h"

class Session {
 public:
  // `options` name the weight file. The two entries never run at once, so they share an arena.
  explicit Session(xjitc_options options)
      : arena_bytes_(std::max(xjitc_arena_bytes(&chat_prefill_program, &options),
                              xjitc_arena_bytes(&chat_decode_program, &options))),
        arena_(new char[arena_bytes_]),
        prefill_(WithArena(options)),
        decode_(WithArena(options)) {}

  // If not, `xjitc_last_error` says why. So it does for `Append`.
  explicit operator bool() const { return prefill_ && decode_; }
  int64_t room() const { return chat_decode_filled_max - filled_; }
  void Clear() { filled_ = 0; }

  bool Append(std::span<const int32_t> tokens) {
    while (!tokens.empty()) {
      auto count = std::min<int64_t>(tokens.size(), chat_prefill_tokens_max);
      filled_ += count;
      // One pointer for the cache that goes in and the one that comes out updates it in place.
      int status = count == 1
                       ? decode_.run({.filled = filled_}, Buffers<chat_decode_buffers>(tokens))
                       : prefill_.run({.filled = filled_, .tokens = count},
                                      Buffers<chat_prefill_buffers>(tokens));
      if (status != XJITC_OK) return false;
      tokens = tokens.subspan(count);
    }
    return true;
  }

  int32_t LikeliestToken() const { return std::ranges::max_element(logits_) - logits_.begin(); }

 private:
  const xjitc_options* WithArena(xjitc_options& options) const {
    options.arena = arena_.get();
    options.arena_bytes = arena_bytes_;
    return &options;
  }

  template <typename Entry>
  Entry Buffers(std::span<const int32_t> tokens) {
    return {.tokens = tokens.data(),
            .cache = cache_.get(),
            .result_cache = cache_.get(),
            .result_logits = logits_.data()};
  }

  size_t arena_bytes_;
  std::unique_ptr<char[]> arena_;
  chat_prefill_instance prefill_;
  chat_decode_instance decode_;
  // Only what is filled is ever touched.
  std::unique_ptr<float[]> cache_{new float[chat_decode_cache_length]};
  std::vector<float> logits_ = std::vector<float>(chat_decode_result_logits_length);
  int64_t filled_ = 0;
};
