// embed FOLDER [--vectors]: for each line of its input, prints the one nearest in meaning, or else
// its embedding.

#include <algorithm>
#include <iostream>
#include <numeric>
#include <span>

#include "embed.h"
#include "tokenizer.h"

constexpr int64_t kWidth = embed_result_length / embed_batch_max;

// The run takes the time of this batch and its longest sentence, not of the largest.
void Embed(embed_instance& model, const Tokenizer& tokenizer, std::span<const std::string> lines,
           float* vectors) {
  std::vector<std::vector<int32_t>> sentences;
  std::vector<int32_t> lengths;
  for (const std::string& line : lines) {
    std::vector<int32_t>& tokens =
        sentences.emplace_back(tokenizer.Encode(line, Tokenizer::kSentence));
    // As the model's own library does, this drops the end of a long sentence, but not its last
    // mark.
    if (tokens.size() > embed_length_max)
      tokens.erase(tokens.begin() + embed_length_max - 1, tokens.end() - 1);
    lengths.push_back(tokens.size());
  }
  embed_sizes sizes = {.batch = std::ssize(lines), .length = std::ranges::max(lengths)};
  std::vector<int32_t> tokens(sizes.batch * sizes.length);
  for (int64_t i = 0; i < sizes.batch; ++i)
    std::ranges::copy(sentences[i], &tokens[i * sizes.length]);
  if (model.run(sizes, {.tokens = tokens.data(), .lengths = lengths.data(), .result = vectors}))
    Fail(xjitc_last_error());
}

void PrintNearest(const std::vector<std::string>& lines, const float* vectors) {
  for (size_t i = 0; i < lines.size(); ++i) {
    std::pair<float, size_t> best = {-1, i};
    for (size_t j = 0; j < lines.size(); ++j) {
      const float* own = vectors + i * kWidth;
      if (j != i)
        best =
            std::max(best, {std::inner_product(own, own + kWidth, vectors + j * kWidth, 0.0f), j});
    }
    std::printf("%s\n  %.2f  %s\n", lines[i].c_str(), best.first, lines[best.second].c_str());
  }
}

int main(int argc, char** argv) {
  bool prints_vectors = argc == 3 && std::string(argv[2]) == "--vectors";
  if (argc != 2 && !prints_vectors) Fail("usage: embed FOLDER [--vectors] < TEXT");
  std::string weights = std::string(argv[1]) + "/" + embed_weights_file;
  xjitc_options options = {.size = sizeof(options), .weights_path = weights.c_str()};
  embed_instance model(&options);
  if (!model) Fail(xjitc_last_error());
  Tokenizer tokenizer(std::string(argv[1]) + "/vocabulary.gguf");

  std::vector<std::string> lines;
  for (std::string line; std::getline(std::cin, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) lines.push_back(line);
  }
  std::vector<float> vectors(lines.size() * kWidth);
  for (size_t first = 0; first < lines.size(); first += embed_batch_max) {
    size_t count = std::min<size_t>(embed_batch_max, lines.size() - first);
    Embed(model, tokenizer, std::span(lines).subspan(first, count), &vectors[first * kWidth]);
  }
  if (!prints_vectors) PrintNearest(lines, vectors.data());
  for (size_t i = 0; prints_vectors && i < vectors.size(); ++i)
    std::printf("%.9g%c", vectors[i], (i + 1) % kWidth ? ' ' : '\n');
}
