// Turns a call into one typed problem for each member of its batch. The compiler has checked the
// shapes against `routines.def`.

#pragma once

#include <cstring>
#include <string_view>

#include "runtime_stub/linalg/kernels.h"
#include "runtime_stub/linalg/routines.h"

namespace xjitc_v2::linalg {

inline bool HasOption(const xjitc_call& call, std::string_view option) {
  return std::string_view(call.backend_config).find(option) != std::string_view::npos;
}

inline Triangle TriangleOf(const xjitc_call& call) {
  return HasOption(call, "upper") ? Triangle::kUpper : Triangle::kLower;
}

inline Diagonal DiagonalOf(const xjitc_call& call) {
  return HasOption(call, "unit") ? Diagonal::kUnit : Diagonal::kStored;
}

inline InstructionSet InstructionSetOf(const xjitc_call& call) {
  if (HasOption(call, "avx512")) return InstructionSet::kAvx512;
  return HasOption(call, "avx2") ? InstructionSet::kAvx2 : InstructionSet::kBaseline;
}

// Of a batch of matrices. A last dimension of 2 stands for a complex type.
inline int32_t TypeOf(const xjitc_buffer& matrices) {
  if (matrices.rank == 3) return matrices.type;
  return matrices.type == XJITC_F32 ? XJITC_C64 : XJITC_C128;
}

template <typename T>
Kernels<T> KernelsOf(const xjitc_call& call) {
  Kernels<T> kernels = Kernels<T>::For(InstructionSetOf(call));
  kernels.context = static_cast<xjitc_context*>(call.user_data);
  kernels.scratch = kernels.context->thread_scratch;
  return kernels;
}

template <typename T>
class Problem {
 public:
  Problem(const xjitc_call& call, const Kernels<T>& kernels, int64_t member)
      : call_(call), kernels_(kernels), member_(member) {}

  const Kernels<T>& kernels() const { return kernels_; }
  bool Has(const char* option) const { return HasOption(call_, option); }
  bool HasOutput(size_t i) const { return i < call_.output_count; }

  // Vectors and scalars, of element type U.
  template <typename U = T>
  const U* Input(int i) const {
    return Member<U>(call_.inputs[i]);
  }
  template <typename U = T>
  U* Output(int i) const {
    return Member<U>(call_.outputs[i]);
  }
  int64_t InputLength(int i) const { return call_.inputs[i].dims[1]; }
  int64_t OutputLength(int i) const { return call_.outputs[i].dims[1]; }

  Matrix<T> InputMatrix(int i) const { return AsMatrix(call_.inputs[i]); }
  Matrix<T> OutputMatrix(int i) const { return AsMatrix(call_.outputs[i]); }

  // Routines work in place, on an output that starts as a copy of an input, or is that input.
  template <typename U = T>
  U* Copy(int input, int output) const {
    if (call_.outputs[output].data != call_.inputs[input].data)
      std::memcpy(Output<char>(output), Input<char>(input), MemberBytes(call_.inputs[input]));
    return Output<U>(output);
  }
  Matrix<T> CopyMatrix(int input, int output) const {
    Copy(input, output);
    return OutputMatrix(output);
  }

 private:
  static int64_t MemberBytes(const xjitc_buffer& buffer) {
    return buffer.size_bytes / buffer.dims[0];
  }

  template <typename U>
  U* Member(const xjitc_buffer& buffer) const {
    return reinterpret_cast<U*>(static_cast<char*>(buffer.data) + member_ * MemberBytes(buffer));
  }
  Matrix<T> AsMatrix(const xjitc_buffer& buffer) const {
    return {Member<T>(buffer), buffer.dims[2], buffer.dims[1], buffer.dims[2]};
  }

  const xjitc_call& call_;
  const Kernels<T>& kernels_;
  int64_t member_;
};

template <typename T>
void SolveBatchOf(const xjitc_call& call, auto solve) {
  Kernels<T> kernels = KernelsOf<T>(call);
  const int64_t* dims = call.inputs[0].dims;
  int64_t last_bytes = call.inputs[call.input_count - 1].size_bytes;
  int64_t products = std::max(call.inputs[0].size_bytes, last_bytes) / sizeof(T) * dims[2];
  kernels.Share(dims[0], 1, Kernels<T>::Cycles(products) + 200 * dims[0] * dims[2],
                [&](const Kernels<T>& own, int64_t begin, int64_t end) {
                  for (int64_t member = begin; member < end; ++member)
                    solve(Problem<T>(call, own, member));
                });
}

// Calls `use` with a value of the type of `matrices`.
int WithTypeOf(const xjitc_buffer& matrices, auto use) {
  int32_t type = TypeOf(matrices);
  if (type == XJITC_F32) use(0.0F);
  if (type == XJITC_F64) use(0.0);
  if (type == XJITC_C64) use(Complex<float>());
  if (type == XJITC_C128) use(Complex<double>());
  return XJITC_OK;
}

// The first input is a batch of matrices.
int SolveBatch(const xjitc_call* call, auto solve) {
  return WithTypeOf(call->inputs[0], [&]<typename T>(T) { SolveBatchOf<T>(*call, solve); });
}

// Sets output `info` to whether `solve` fails. After a first try at the whole batch, that is only
// for the members for which it is set.
int SolveRest(const xjitc_call* call, int info, bool has_tried, auto solve) {
  const auto* infos = static_cast<const int32_t*>(call->outputs[info].data);
  if (has_tried && std::count(infos, infos + call->inputs[0].dims[0], 1) == 0) return XJITC_OK;
  return SolveBatch(call, [&](auto problem) {
    int32_t& own = *problem.template Output<int32_t>(info);
    if (!has_tried || own != 0) own = solve(problem) ? 0 : 1;
  });
}

}  // namespace xjitc_v2::linalg
