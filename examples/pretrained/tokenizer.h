// Turns text into tokens and back, through llama.cpp's library and the vocabulary that `hub.py`
// wrote.

#pragma once

#include <llama.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

[[noreturn]] inline void Fail(const std::string& message) {
  std::fprintf(stderr, "error: %s\n", message.c_str());
  std::exit(1);
}

class Tokenizer {
 public:
  explicit Tokenizer(const std::string& path) {
    llama_log_set([](ggml_log_level, const char*, void*) {}, nullptr);
    llama_model_params parameters = llama_model_default_params();
    parameters.vocab_only = true;
    model_.reset(llama_model_load_from_file(path.c_str(), parameters));
    if (!model_) Fail("cannot read the vocabulary " + path);
    vocabulary_ = llama_model_get_vocab(model_.get());
  }

  // Only markup may name special tokens; a user's text stays text.
  enum Kind { kText, kMarkup, kSentence };

  // A sentence gets the tokens that the model expects around one.
  std::vector<int32_t> Encode(const std::string& text, Kind kind = kText) const {
    auto encode = [&](std::vector<int32_t>& tokens) {
      return llama_tokenize(vocabulary_, text.data(), text.size(), tokens.data(), tokens.size(),
                            kind == kSentence, kind == kMarkup);
    };
    std::vector<int32_t> tokens;
    tokens.resize(-encode(tokens));
    encode(tokens);
    return tokens;
  }

  // Empty for a special token.
  std::string Decode(int32_t token) const {
    auto decode = [&](std::string& text) {
      return llama_token_to_piece(vocabulary_, token, text.data(), text.size(), 0, false);
    };
    std::string text;
    text.resize(-decode(text));
    decode(text);
    return text;
  }

  int32_t first_token() const { return llama_vocab_bos(vocabulary_); }
  int32_t last_token() const { return llama_vocab_eos(vocabulary_); }

 private:
  std::unique_ptr<llama_model, void (*)(llama_model*)> model_{nullptr, llama_model_free};
  const llama_vocab* vocabulary_;
};
