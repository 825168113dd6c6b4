#include "ir/target/machine.h"

namespace xjitc {
namespace {

constexpr int64_t KB = 1024;
using enum Architecture;

// A fork costs a CPU about a microsecond, and a task should take at least two. The GPUs' costs are
// estimates for the largest of each family.
// clang-format off
constexpr Machine kMachines[] = {
//                                                          Vectors     Caches                        Per cycle     Launch       Fusion           Products
//   Family    Kind      Needs                         sm   bytes count L1       L2         Threads   insns bytes   cycles wait  cached    lanes  rows start terms
    {"avx512", kX86,     "avx512vl,avx512bw,avx512dq", 0,   64,   32,   32 * KB, 1024 * KB, 64,       1.5,  16,     8000,  0,    256 * KB, 8,     48,  8,    256},
    {"avx",    kX86,     "avx",                        0,   32,   16,   32 * KB, 512 * KB,  64,       1.5,  16,     8000,  0,    256 * KB, 8,     0,   100,  64},
    {"sse2",   kX86,     "",                           0,   16,   16,   32 * KB, 512 * KB,  64,       1.5,  16,     8000,  0,    256 * KB, 8,     0,   100,  64},
    {"neon",   kAArch64, "",                           0,   16,   32,   32 * KB, 512 * KB,  64,       1.5,  16,     8000,  0,    256 * KB, 8,     0,   100,  64},
    {"ampere", kNvidia,  "",                           80,  16,   255,  48 * KB, 0,         1 << 17,  16,   16,     4096,  4,    256 * KB, 8,     0,   0,    0, true,  99 * KB},
    {"turing", kNvidia,  "",                           0,   16,   255,  48 * KB, 0,         1 << 17,  16,   16,     4096,  4,    256 * KB, 8,     0,   0,    0, false, 64 * KB},
};
// clang-format on

}  // namespace

std::span<const Machine> Machines() { return kMachines; }

}  // namespace xjitc
