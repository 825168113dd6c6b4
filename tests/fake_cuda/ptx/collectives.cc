// Instructions that the threads of a warp or block run together: barriers, shuffles, votes and
// matrix fragments.

#include <cstring>
#include <numeric>

#include "tests/fake_cuda/ptx/halves.h"
#include "tests/fake_cuda/ptx/lift.h"

namespace fake_cuda {
namespace {

enum ShuffleMode : uint8_t { kUp, kDown, kButterfly, kIndexed };

// Registers: result, whether the source was in range, value, lane or distance, segment and bound.
void Shuffle(Warp& warp, const Step& step, Mask active) {
  Lanes results{};
  Lanes in_range{};
  ForEachLane(active, [&](int lane) {
    int b = warp.In(step.registers[3])[lane] & 31;
    uint64_t c = warp.In(step.registers[4])[lane];
    int segment = c >> 8 & 31;
    int bound = (lane & segment) | (c & 31 & ~segment);
    const int sources[] = {lane - b, lane + b, lane ^ b, (lane & segment) | (b & ~segment)};
    int source = sources[step.immediate];
    in_range[lane] = step.immediate == kUp ? source >= bound : source <= bound;
    if (in_range[lane] == 0) source = lane;
    results[lane] = (active >> source & 1) != 0 ? warp.In(step.registers[2])[source] : ~uint64_t{0};
  });
  warp.Write(step.registers[0], results, active);
  warp.Write(step.registers[1], in_range, active);
}

// `immediate` picks among all, any, uni and ballot.
void Vote(Warp& warp, const Step& step, Mask active) {
  Mask ayes = warp.Where(step.registers[1]);
  ForEachLane(active, [&](int lane) {
    Mask voters = active & warp.In(step.members)[lane];
    Mask votes = ayes & voters;
    const Mask outcomes[] = {votes == voters, votes != 0, votes == voters || votes == 0, votes};
    warp.At(step.registers[0], lane) = outcomes[step.immediate];
  });
}

void RequireWholeWarp(Mask active) {
  Require(active == kAllLanes, CUDA_ERROR_ILLEGAL_INSTRUCTION,
          "a matrix instruction needs all 32 threads");
}

// Fragments are made of 8 by 8 matrices. Each lane holds two neighbours in one row of each.
int RowOf(int lane) { return lane / 4; }
int ColumnOf(int lane) { return lane % 4 * 2; }

// Eight lanes give the addresses of the rows of each matrix.
template <bool kTransposed>
void LoadMatrices(Warp& warp, const Step& step, Mask active) {
  RequireWholeWarp(active);
  const Lanes addresses = warp.In(step.registers[0]);
  for (int matrix = 0; matrix < step.count; ++matrix) {
    uint16_t elements[8][8];
    for (int row = 0; row < 8; ++row) {
      int lane = matrix * 8 + row;
      uint64_t address = addresses[lane] + step.immediate;
      Require(address - kSharedWindow < kWindowBytes, CUDA_ERROR_INVALID_ADDRESS_SPACE,
              "`ldmatrix` reads outside shared memory");
      std::memcpy(elements[row], warp.Find(address, 16, lane, Access::kRead), 16);
    }
    for (int lane = 0; lane < kWarpSize; ++lane) {
      auto element = [&](int column) -> uint32_t {
        return kTransposed ? elements[column][RowOf(lane)] : elements[RowOf(lane)][column];
      };
      warp.At(step.registers[1 + matrix], lane) =
          element(ColumnOf(lane)) | element(ColumnOf(lane) + 1) << 16;
    }
  }
}

// D = A B + C for an A of 16 by 8 * `kDepth`. Registers: D, A, B, C. Those of A go down its
// columns of matrices first, and those of B each hold a transposed matrix.
template <typename Format, int kDepth>
void MultiplyMatrices(Warp& warp, const Step& step, Mask active) {
  RequireWholeWarp(active);
  warp.CountTensorInstruction();
  const Register* a_registers = &step.registers[4];
  const Register* b_registers = a_registers + 2 * kDepth;
  const Register* c_registers = b_registers + kDepth;
  float a[16][8 * kDepth];
  float b[8][8 * kDepth];
  for (int lane = 0; lane < kWarpSize; ++lane) {
    auto unpack = [&](Register pair, float* to) {
      to[0] = Format::Widen(warp.In(pair)[lane]);
      to[1] = Format::Widen(warp.In(pair)[lane] >> 16);
    };
    for (int part = 0; part < kDepth; ++part) {
      int k = part * 8 + ColumnOf(lane);
      unpack(a_registers[2 * part], &a[RowOf(lane)][k]);
      unpack(a_registers[2 * part + 1], &a[RowOf(lane) + 8][k]);
      unpack(b_registers[part], &b[RowOf(lane)][k]);
    }
  }
  Lanes d[4];
  for (int i = 0; i < 4; ++i) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const float* row = a[RowOf(lane) + i / 2 * 8];
      const float* column = b[ColumnOf(lane) + i % 2];
      float sum = FromBits<float>(warp.In(c_registers[i])[lane]);
      for (int k = 0; k < 8 * kDepth; ++k) sum = std::fma(row[k], column[k], sum);
      d[i][lane] = ToBits(sum);
    }
  }
  for (int i = 0; i < 4; ++i) warp.Write(step.registers[i], d[i], active);
}

// The same for an A of 16 by 32 signed bytes, four to a register, and sums that wrap.
void MultiplyByteMatrices(Warp& warp, const Step& step, Mask active) {
  RequireWholeWarp(active);
  warp.CountTensorInstruction();
  int8_t a[16][32];
  int8_t b[8][32];
  for (int lane = 0; lane < kWarpSize; ++lane) {
    auto unpack = [&](int position, int8_t* to) {
      std::memcpy(to, &warp.In(step.registers[position])[lane], 4);
    };
    for (int part = 0; part < 2; ++part) {
      int k = part * 16 + lane % 4 * 4;
      unpack(4 + 2 * part, &a[RowOf(lane)][k]);
      unpack(5 + 2 * part, &a[RowOf(lane) + 8][k]);
      unpack(8 + part, &b[RowOf(lane)][k]);
    }
  }
  Lanes d[4];
  for (int i = 0; i < 4; ++i) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const int8_t* row = a[RowOf(lane) + i / 2 * 8];
      d[i][lane] = std::inner_product(row, row + 32, b[ColumnOf(lane) + i % 2],
                                      static_cast<uint32_t>(warp.In(step.registers[10 + i])[lane]));
    }
  }
  for (int i = 0; i < 4; ++i) warp.Write(step.registers[i], d[i], active);
}

// The same for an A of 16 by 8 words, whose lowest 13 bits are ignored.
void MultiplyTf32Matrices(Warp& warp, const Step& step, Mask active) {
  RequireWholeWarp(active);
  warp.CountTensorInstruction();
  auto factor = [&](int position, int line, int k) {
    return FromBits<float>(warp.In(step.registers[position])[line * 4 + k % 4] & 0xFFFFE000);
  };
  Lanes d[4];
  for (int i = 0; i < 4; ++i) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      float sum = FromBits<float>(warp.In(step.registers[10 + i])[lane]);
      for (int k = 0; k < 8; ++k)
        sum = std::fma(factor(4 + k / 4 * 2 + i / 2, RowOf(lane), k),
                       factor(8 + k / 4, ColumnOf(lane) + i % 2, k), sum);
      d[i][lane] = ToBits(sum);
    }
  }
  for (int i = 0; i < 4; ++i) warp.Write(step.registers[i], d[i], active);
}

Step* DecodeMma(Statement& statement) {
  if (statement.Take("tf32")) {
    statement.Take("tf32");
    bool is_supported = statement.Take("m16n8k8") && statement.Take("row") && statement.Take("col");
    return is_supported ? &statement.Emit(MultiplyTf32Matrices, statement.Registers()) : nullptr;
  }
  if (statement.Take("m16n8k32")) {
    auto is_byte = [](Type type) { return type.bits == 8 && type.is_signed(); };
    bool is_supported = statement.Take("row") && statement.Take("col") &&
                        is_byte(statement.type(1)) && is_byte(statement.type(2));
    return is_supported ? &statement.Emit(MultiplyByteMatrices, statement.Registers()) : nullptr;
  }
  int shape = statement.TakeOne({"m16n8k8", "m16n8k16"});
  bool is_supported = shape >= 0 && statement.Take("row") && statement.Take("col") &&
                      statement.type(0).bits == 32 && statement.type(1).bits == 16;
  if (!is_supported) return nullptr;
  const Handler handlers[2][2] = {
      {MultiplyMatrices<Half, 1>, MultiplyMatrices<Half, 2>},
      {MultiplyMatrices<BrainFloat, 1>, MultiplyMatrices<BrainFloat, 2>}};
  bool is_brain_float = statement.type(1).kind == Type::Kind::kBrainFloat;
  return &statement.Emit(handlers[is_brain_float][shape], statement.Registers());
}

}  // namespace

bool DecodeCollective(Statement& statement) {
  std::string_view name = statement.name();
  Register members = statement.Constant(kAllLanes);
  Step::Kind kind = Step::Kind::kCollective;
  Step* step = nullptr;
  if (name == "bar" || name == "barrier") {
    statement.Take("cta");
    if (statement.operands.size() != 1) return false;
    if (statement.Take("warp")) {
      members = statement[0];
    } else {
      kind = Step::Kind::kBarrier;
    }
    step = &statement.Emit(nullptr, {});
  } else if (name == "shfl") {
    const std::vector<Register>& results = statement.operand(0).registers;
    members = statement[4];
    step = &statement.Emit(Shuffle, {results[0], results.size() > 1 ? results[1] : kSink,
                                     statement[1], statement[2], statement[3]});
    step->immediate = statement.TakeOne({"up", "down", "bfly", "idx"});
  } else if (name == "vote") {
    members = statement[2];
    step = &statement.Emit(Vote, {statement[0], statement[1]});
    step->immediate = statement.TakeOne({"all", "any", "uni", "ballot"});
  } else if (name == "ldmatrix" && statement.Take("m8n8")) {
    statement.TakeOne({"x1", "x2", "x4"});
    step =
        &EmitAccess(statement, statement.Take("trans") ? LoadMatrices<true> : LoadMatrices<false>,
                    statement.operand(1), statement.operand(0).registers);
  } else if (name == "mma") {
    step = DecodeMma(statement);
  }
  if (step == nullptr) return false;
  statement.Take("aligned");
  Require(statement.Take("sync"), CUDA_ERROR_INVALID_PTX, "`", name, "` lacks `.sync`");
  step->kind = kind;
  step->members = members;
  return true;
}

}  // namespace fake_cuda
