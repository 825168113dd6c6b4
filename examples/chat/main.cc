// chat FOLDER [PROMPT]: answers the prompt, or else each line of its input, as the tokens come.

#include <chrono>
#include <iostream>

#include <utility>
#include "session.h"
#include "tokenizer.h"

constexpr char kSystem[] = "You are a helpful AI assistant named SmolLM, trained by Hugging Face";
constexpr int kMaxAnswerTokens = 256;

class Chat {
 public:
  explicit Chat(const std::string& folder)
      : weights_(folder + "/" + chat_weights_file),
        tokenizer_(folder + "/vocabulary.gguf"),
        session_({.size = sizeof(xjitc_options), .weights_path = weights_.c_str()}) {
    if (!session_) Fail(xjitc_last_error());
    Say("system", kSystem);
  }

  void Answer(const std::string& prompt) {
    Say("user", prompt);
    Add("<|im_start|>assistant\n", Tokenizer::kMarkup);
    if (std::ssize(pending_) >= session_.room())
      Fail("the conversation is longer than the context");
    auto start = std::chrono::steady_clock::now();
    int count = 0;
    for (; count < kMaxAnswerTokens && session_.room() > 0; ++count) {
      if (!session_.Append(std::exchange(pending_, {}))) Fail(xjitc_last_error());
      if (count == 0) start = std::chrono::steady_clock::now();
      int32_t token = session_.LikeliestToken();
      if (token == tokenizer_.last_token()) break;
      pending_ = {token};
      std::cout << tokenizer_.Decode(token) << std::flush;
    }
    Add("<|im_end|>\n", Tokenizer::kMarkup);
    std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::cout << std::endl;
    std::fprintf(stderr, "[%d tokens, %.0f a second]\n", count, count / time.count());
  }

 private:
  void Add(const std::string& text, Tokenizer::Kind kind) {
    for (int32_t token : tokenizer_.Encode(text, kind)) pending_.push_back(token);
  }

  void Say(const std::string& role, const std::string& text) {
    Add("<|im_start|>", Tokenizer::kMarkup);
    Add(role + "\n" + text, Tokenizer::kText);
    Add("<|im_end|>\n", Tokenizer::kMarkup);
  }

  std::string weights_;
  Tokenizer tokenizer_;
  Session session_;
  std::vector<int32_t> pending_;  // Not yet in the cache.
};

int main(int argc, char** argv) {
  if (argc != 2 && argc != 3) Fail("usage: chat FOLDER [PROMPT]");
  Chat chat(argv[1]);
  if (argc == 3) chat.Answer(argv[2]);
  for (std::string line; argc == 2 && std::cerr << "> " && std::getline(std::cin, line);)
    chat.Answer(line);
}
