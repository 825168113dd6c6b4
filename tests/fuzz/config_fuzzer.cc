// Reads any bytes as a config file.

#include "frontend/config.h"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  xjitc::ParseConfig({"config.json", {bytes, size}}).IgnoreError();
  return 0;
}
