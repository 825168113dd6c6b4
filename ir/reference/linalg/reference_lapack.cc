// The compiler does not link LAPACK, so the interpreter loads it when a program first needs it.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "ir/reference/linalg/reference.h"
#include "llvm/Support/DynamicLibrary.h"

namespace xjitc {
namespace {

// Fortran takes each argument by address, and then the length of each of the two strings.
template <typename... Args>
absl::Status CallFortran(const std::string& name, Args*... arguments) {
  std::string error;
  auto library = llvm::sys::DynamicLibrary::getPermanentLibrary("liblapack.so.3", &error);
  void* function = library.getAddressOfSymbol(name.c_str());
  if (function == nullptr) {
    return absl::NotFoundError(
        absl::StrCat("needs `", name, "` from the system's LAPACK: ", error));
  }
  reinterpret_cast<void (*)(Args*..., size_t, size_t)>(function)(arguments..., 1, 1);
  return absl::OkStatus();
}

}  // namespace

template <typename T>
absl::Status SolveByLapack(Routine routine, ReferenceProblem<T>& problem) {
  bool is_schur = routine == Routine::kGees;
  Dense<T>& status = problem.outputs[is_schur ? 4 : 5];
  problem.outputs[0] = problem.inputs[0];
  // LAPACK would end the process.
  if (!std::ranges::all_of(problem.inputs[0].elements,
                           [](T x) { return std::isfinite(std::abs(x)); })) {
    status(0) = is_schur ? -5 : -4;
    return absl::OkStatus();
  }

  auto out = [&](int i) { return problem.outputs[i].elements.data(); };
  auto wanted = [&](const char* option) { return problem.Has(option) ? "V" : "N"; };
  int n = static_cast<int>(problem.inputs[0].rows);
  int work_size = 64 * n + 64;
  std::vector<T> work(work_size);
  std::vector<double> real_work(2 * n);
  int* unused = nullptr;
  int selected = 0;
  int info = 0;
  if constexpr (std::is_same_v<T, double>) {
    RETURN_IF_ERROR(
        is_schur ? CallFortran("dgees_", wanted("vectors"), "N", unused, &n, out(0), &n, &selected,
                               out(1), out(2), out(3), &n, work.data(), &work_size, unused, &info)
                 : CallFortran("dgeev_", wanted("left"), wanted("right"), &n, out(0), &n, out(1),
                               out(2), out(3), &n, out(4), &n, work.data(), &work_size, &info));
  } else {
    RETURN_IF_ERROR(is_schur ? CallFortran("zgees_", wanted("vectors"), "N", unused, &n, out(0), &n,
                                           &selected, out(1), out(3), &n, work.data(), &work_size,
                                           real_work.data(), unused, &info)
                             : CallFortran("zgeev_", wanted("left"), wanted("right"), &n, out(0),
                                           &n, out(1), out(3), &n, out(4), &n, work.data(),
                                           &work_size, real_work.data(), &info));
  }
  status(0) = info;
  return absl::OkStatus();
}

template absl::Status SolveByLapack(Routine, ReferenceProblem<double>&);
template absl::Status SolveByLapack(Routine, ReferenceProblem<std::complex<double>>&);

}  // namespace xjitc
