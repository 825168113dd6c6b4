// Reads any bytes as each kind of array file.

#include "frontend/arrays/formats.h"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  xjitc::DecodeNpy({bytes, size}).IgnoreError();
  xjitc::DecodeNpz({bytes, size}).IgnoreError();
  xjitc::DecodeSafetensors({bytes, size}).IgnoreError();
  return 0;
}
