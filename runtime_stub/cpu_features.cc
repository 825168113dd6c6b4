// Reads the CPU's features into a few words, and looks LLVM's names up in a table of their bits.

#include "runtime_stub/cpu_features.h"

#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace xjitc_v1 {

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
    {",sse3,", k1Ecx, 0},         {",ssse3,", k1Ecx, 9},         {",fma,", k1Ecx, 12},
    {",sse4.1,", k1Ecx, 19},      {",sse4.2,", k1Ecx, 20},       {",movbe,", k1Ecx, 22},
    {",popcnt,", k1Ecx, 23},      {",avx,", k1Ecx, 28},          {",f16c,", k1Ecx, 29},
    {",bmi,", k7Ebx, 3},          {",avx2,", k7Ebx, 5},          {",bmi2,", k7Ebx, 8},
    {",avx512f,", k7Ebx, 16},     {",avx512dq,", k7Ebx, 17},     {",avx512ifma,", k7Ebx, 21},
    {",avx512cd,", k7Ebx, 28},    {",avx512bw,", k7Ebx, 30},     {",avx512vl,", k7Ebx, 31},
    {",avx512vbmi,", k7Ecx, 1},   {",avx512vbmi2,", k7Ecx, 6},   {",gfni,", k7Ecx, 8},
    {",avx512vnni,", k7Ecx, 11},  {",avx512bitalg,", k7Ecx, 12}, {",avx512vpopcntdq,", k7Ecx, 14},
    {",avx512fp16,", k7Edx, 23},  {",avxvnni,", k71Eax, 4},      {",avx512bf16,", k71Eax, 5},
    {",avxifma,", k71Eax, 23},    {",avxvnniint8,", k71Edx, 4},  {",avxneconvert,", k71Edx, 5},
    {",avx10.1,", k71Edx, 19},    {",egpr,", k71Edx, 21},        {",lzcnt,", kExtendedEcx, 5},
    {",sse4a,", kExtendedEcx, 6}, {",xop,", kExtendedEcx, 11},   {",fma4,", kExtendedEcx, 16},
    {",tbm,", kExtendedEcx, 21},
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
    {",lse,", kHwcap, 8},        {",fullfp16,", kHwcap, 10}, {",rdm,", kHwcap, 12},
    {",complxnum,", kHwcap, 14}, {",sha3,", kHwcap, 17},     {",dotprod,", kHwcap, 20},
    {",sve,", kHwcap, 22},       {",fp16fml,", kHwcap, 23},  {",sve2,", kHwcap2, 1},
    {",i8mm,", kHwcap2, 13},     {",bf16,", kHwcap2, 14},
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

}  // namespace xjitc_v1
