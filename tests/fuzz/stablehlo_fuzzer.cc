// Reads any bytes as StableHLO: as text, as bytecode and as a file of `jax.export`.

#include "frontend/stablehlo/read_stablehlo.h"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  const xjitc::ImportOptions options = {.sizes = {{"n", 3}, {"x.0", 2}}};
  xjitc::Source source = {"input", {bytes, size}};
  xjitc::ParseStablehloText(source, options).IgnoreError();
  xjitc::ReadStablehloBytes(source, options).IgnoreError();
  return 0;
}
