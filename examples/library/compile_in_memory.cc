// Compiles HLO through the library, loads the objects and runs them. No file is written.

#include <iostream>

#include "compiler/compile.h"
#include "compiler/loaded_artifact.h"
#include "runtime_stub/dispatch.h"

constexpr char kSquare[] = R"(
  ENTRY main {
    x = f32[3] parameter(0)
    ROOT y = f32[3] multiply(x, x)
  })";

int main() {
  absl::StatusOr<xjitc::Compilation> compiled = xjitc::Compile({{"square.hlo", kSquare}});
  if (!compiled.ok()) {
    std::cerr << compiled.status().message() << "\n";
    return 1;
  }
  auto program = xjitc::LoadArtifact(compiled->artifact).value();
  const xjitc_functions& functions = *program->functions;

  float x[3] = {1, 2, 3};
  float y[3] = {};
  const void* arguments[] = {x};
  void* results[] = {y};
  xjitc_instance* instance = nullptr;
  xjitc_message error;
  if (functions.create(program.get(), nullptr, &instance, &error) != XJITC_OK ||
      functions.run(instance, arguments, results, nullptr, &error) != XJITC_OK) {
    std::cerr << error.text << "\n";
    return 1;
  }
  functions.destroy(instance);
  std::cout << y[0] << " " << y[1] << " " << y[2] << "\n";
}
