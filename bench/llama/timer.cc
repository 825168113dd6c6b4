// timer WEIGHTS THREADS: times the chat example as llama-bench times llama.cpp, and prints JSON.

#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "session.h"

namespace {

constexpr int kPromptTokens = 512;
constexpr int kDecodedTokens = 128;

double Seconds(const auto& work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The best of a few passes over an array far larger than any cache.
double ReadBytesPerSecond(int thread_count) {
  std::vector<uint64_t> array(1 << 26, 1);
  size_t share = array.size() / thread_count;
  double best = 0;
  for (int pass = 0; pass < 5; ++pass) {
    double time = Seconds([&] {
      std::vector<std::jthread> threads;
      for (int i = 0; i < thread_count; ++i) {
        auto first = array.begin() + i * share;
        threads.emplace_back([=] { *first = std::reduce(first, first + share); });
      }
    });
    best = std::max(best, sizeof(uint64_t) * share * thread_count / time);
  }
  return best;
}

void Check(bool is_fine) {
  if (is_fine) return;
  std::fprintf(stderr, "%s\n", xjitc_last_error());
  std::exit(1);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  xjitc_options options = {
      .size = sizeof(options), .threads = std::atoi(argv[2]), .weights_path = argv[1]};
  double create = Seconds([&] { Check(static_cast<bool>(chat_prefill_instance(&options))); });
  Session session(options);
  Check(static_cast<bool>(session));
  std::vector<int32_t> tokens(kPromptTokens);
  std::ranges::generate(tokens, [] { return std::rand() % chat_decode_result_logits_length; });
  auto prefill = [&] {
    session.Clear();
    Check(session.Append(tokens));
  };
  auto decode = [&] {
    session.Clear();
    for (int i = 0; i < kDecodedTokens; ++i) Check(session.Append({&tokens[i], 1}));
  };
  prefill();  // Touches the memory.
  double prefill_rate = kPromptTokens / Seconds(prefill);
  double decode_rate = kDecodedTokens / Seconds(decode);
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  std::printf(
      R"({"create": %g, "prefill": %g, "decode": %g, "resident": %ld, "arena": %zu, "cache": %zu, "bandwidth": %g})",
      create, prefill_rate, decode_rate, usage.ru_maxrss * 1024,
      xjitc_arena_bytes(&chat_prefill_program, &options),
      sizeof(float) * chat_decode_cache_length / chat_decode_filled_max * kPromptTokens,
      ReadBytesPerSecond(options.threads));
}
