#include "tests/random_programs/trial.h"

#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "ir/hlo/printer.h"
#include "ir/reference/interpreter.h"
#include "tests/random_programs/judge.h"
#include "tests/random_programs/random.h"
#include "tests/random_programs/run_compiled.h"

namespace xjitc::random_programs {
namespace {

using Kind = Failure::Kind;

// A file that lives in memory until it is closed.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("trial", 0)) { CHECK(descriptor_ >= 0); }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  std::string path() const { return absl::StrCat("/dev/fd/", descriptor_); }
  std::string Read() const {
    std::ifstream in(path());
    return {std::istreambuf_iterator<char>(in), {}};
  }

 private:
  int descriptor_;
};

constexpr int kFirstKindStatus = 100;

[[noreturn]] void Fail(Kind kind, absl::string_view message) {
  std::cerr << message << std::endl;
  _exit(kFirstKindStatus + static_cast<int>(kind));
}

// Ends the process as `kind` after `seconds` of its own work, or far longer without any.
template <Kind kind>
void Allow(int seconds) {
  auto give_up = [](int) { _exit(kFirstKindStatus + static_cast<int>(kind)); };
  std::signal(SIGPROF, give_up);
  std::signal(SIGALRM, give_up);
  itimerval timer = {.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
  alarm(10 * seconds);
}

// Every other trial takes most of its matrices from a weight file.
std::map<int64_t, std::string> ChooseWeights(const Module& module, uint64_t seed) {
  Random random(seed);
  std::map<int64_t, std::string> weights;
  const Computation& entry = module.entry();
  std::vector<InstId> parameters = entry.Parameters();
  auto is_array = [&](InstId id) { return entry[id].shape.is_array(); };
  if (random.Percent(50) || !std::ranges::all_of(parameters, is_array)) return weights;
  for (int64_t i = 0; i < std::ssize(parameters); ++i) {
    const Shape& shape = entry[parameters[i]].shape;
    bool is_donated = std::ranges::count(module.aliases, i, &InputOutputAlias::parameter) > 0;
    if (shape.rank() >= 2 && !is_donated && random.Percent(85))
      weights[i] = absl::StrCat("arr_", i);
  }
  return weights;
}

[[noreturn]] void Compare(const Module& module, const std::string& target, uint64_t seed) {
  Allow<Kind::kReferenceFails>(60);
  std::vector<Literal> arguments = RandomArguments(module, seed);
  absl::StatusOr<std::vector<Literal>> want = Interpret(module, arguments);
  if (!want.ok()) Fail(Kind::kReferenceFails, want.status().message());

  Allow<Kind::kHang>(30);
  Config config;
  if (target == "gpu") {
    config.device_kind = DeviceKind::kGpu;
    config.gpu_architectures = {Random(~seed).OneOf({80, 90})};
  } else {
    config.cpu = target;
  }
  absl::StatusOr<std::vector<Literal>> got =
      RunCompiled(ToText(module), config, arguments, ChooseWeights(module, seed));
  if (!got.ok()) Fail(Kind::kError, got.status().message());

  Allow<Kind::kWrong>(600);
  if (auto wrong = FindWrongElement(module, arguments, *want, *got)) Fail(Kind::kWrong, *wrong);
  _exit(0);
}

}  // namespace

std::optional<Failure> Try(const Module& module, const std::string& target, uint64_t seed) {
  MemoryFile log;
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    dup2(log.descriptor(), STDERR_FILENO);
    Compare(module, target, seed);
  }
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child);
  if (status == 0) return std::nullopt;
  if (WIFSIGNALED(status)) return Failure{Kind::kCrash, log.Read() + strsignal(WTERMSIG(status))};
  if (WEXITSTATUS(status) < kFirstKindStatus) return Failure{Kind::kCrash, log.Read()};
  std::string message = log.Read();
  auto kind = static_cast<Kind>(WEXITSTATUS(status) - kFirstKindStatus);
  if (!message.empty()) return Failure{kind, message};
  const char* stage = kind == Kind::kHang    ? "compiling or running"
                      : kind == Kind::kWrong ? "judging"
                                             : "interpreting";
  return Failure{kind, absl::StrCat("out of time while ", stage)};
}

}  // namespace xjitc::random_programs
