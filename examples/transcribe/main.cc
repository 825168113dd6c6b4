// transcribe FOLDER AUDIO: prints what is said in a sound file, 30 seconds at a time.

#include <samplerate.h>

#include <iostream>
#include <sndfile.hh>

#include <numeric>
#include "tokenizer.h"
#include "transcribe.h"

constexpr int kSampleRate = 16000;

// In one channel, at the model's rate.
std::vector<float> ReadSound(const std::string& path) {
  SndfileHandle file(path);
  if (file.error() != SF_ERR_NO_ERROR) Fail(path + ": " + file.strError());
  std::vector<float> mono;
  for (std::vector<float> frame(file.channels()); file.readf(frame.data(), 1) == 1;) {
    mono.push_back(std::accumulate(frame.begin(), frame.end(), 0.0f) / frame.size());
  }
  if (file.samplerate() == kSampleRate || mono.empty()) return mono;
  double ratio = static_cast<double>(kSampleRate) / file.samplerate();
  std::vector<float> sound(mono.size() * ratio + 1);
  SRC_DATA job = {.data_in = mono.data(),
                  .data_out = sound.data(),
                  .input_frames = std::ssize(mono),
                  .output_frames = std::ssize(sound),
                  .src_ratio = ratio};
  if (int error = src_simple(&job, SRC_SINC_MEDIUM_QUALITY, 1))
    Fail(path + ": " + src_strerror(error));
  sound.resize(job.output_frames_gen);
  return sound;
}

int main(int argc, char** argv) {
  if (argc != 3) Fail("usage: transcribe FOLDER AUDIO");
  std::string weights = std::string(argv[1]) + "/" + transcribe_weights_file;
  xjitc_options options = {.size = sizeof(options), .weights_path = weights.c_str()};
  transcribe_encode_instance encoder(&options);
  transcribe_decode_instance decoder(&options);
  if (!encoder || !decoder) Fail(xjitc_last_error());
  Tokenizer tokenizer(std::string(argv[1]) + "/vocabulary.gguf");

  std::vector<float> sound = ReadSound(argv[2]);
  constexpr size_t kPiece = transcribe_encode_samples_length;
  sound.resize((sound.size() + kPiece - 1) / kPiece * kPiece);
  std::vector<float> heard(transcribe_decode_heard_length);
  std::vector<float> cache(transcribe_decode_cache_length);
  for (size_t start = 0; start < sound.size(); start += kPiece) {
    if (encoder.run({.samples = &sound[start], .result = heard.data()})) Fail(xjitc_last_error());
    int32_t token = tokenizer.first_token();
    for (int64_t filled = 1;
         filled <= transcribe_decode_filled_max && token != tokenizer.last_token(); ++filled) {
      transcribe_decode_buffers buffers = {.token = &token,
                                           .heard = heard.data(),
                                           .cache = cache.data(),
                                           .result_cache = cache.data(),
                                           .result_token = &token};
      if (decoder.run({.filled = filled}, buffers)) Fail(xjitc_last_error());
      std::cout << tokenizer.Decode(token) << std::flush;
    }
  }
  std::cout << std::endl;
}
