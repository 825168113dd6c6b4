// Reads the CPU's features into a few words, and looks LLVM's names up in a table of their bits.

#include "runtime_stub/cpu_features.h"

#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace xjitc_v2 {

#if defined(__x86_64__) || defined(__aarch64__)

namespace {

struct Feature {
  char name[22];
  uint8_t word;
  uint8_t bit;
};

#if defined(__x86_64__)

enum Word : uint8_t { k1Ecx, k7Ebx, k7Ecx, k7Edx, k71Eax, k71Edx, kExtendedEcx, kWordCount };

constexpr Feature kFeatures[] = {
#define XJITC_X86_FEATURE(name, word, bit) {"," name ",", word, bit},
#define XJITC_AARCH64_FEATURE(...)
#include "runtime_stub/cpu_features.def"
};

void ReadWords(uint32_t* words) {
  uint32_t unused;
  __get_cpuid(1, &unused, &unused, &words[k1Ecx], &unused);
  __get_cpuid_count(7, 0, &unused, &words[k7Ebx], &words[k7Ecx], &words[k7Edx]);
  __get_cpuid_count(7, 1, &words[k71Eax], &unused, &unused, &words[k71Edx]);
  __get_cpuid(0x80000001, &unused, &unused, &words[kExtendedEcx], &unused);

  // Wide registers are of use only if the operating system saves them.
  constexpr uint32_t kYmmState = 0x06;
  constexpr uint32_t kZmmState = 0xe6;
  uint32_t saved = 0;
  if (words[k1Ecx] & bit_OSXSAVE) asm("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));
  if ((saved & kYmmState) != kYmmState) words[k1Ecx] &= ~bit_AVX;
  if ((saved & kZmmState) != kZmmState) words[k7Ebx] &= ~bit_AVX512F;
}

#else

enum Word : uint8_t { kHwcap, kHwcap2, kWordCount };

constexpr Feature kFeatures[] = {
#define XJITC_X86_FEATURE(...)
#define XJITC_AARCH64_FEATURE(name, word, bit) {"," name ",", word, bit},
#include "runtime_stub/cpu_features.def"
};

void ReadWords(uint32_t* words) {
  words[kHwcap] = getauxval(AT_HWCAP);
  words[kHwcap2] = getauxval(AT_HWCAP2);
}

#endif

}  // namespace

const char* FindMissingFeature(const char* features) {
  uint32_t words[kWordCount] = {};
  ReadWords(words);
  for (const Feature& feature : kFeatures) {
    bool is_present = (words[feature.word] >> feature.bit & 1) != 0;
    if (!is_present && std::strstr(features, feature.name)) return feature.name;
  }
  return nullptr;
}

#else

const char* FindMissingFeature(const char*) { return nullptr; }

#endif

}  // namespace xjitc_v2
