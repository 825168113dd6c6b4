// The formats of array files, each as a pair of functions between bytes and arrays. Their errors
// say what is wrong with the bytes, and leave it to the caller to name the file.

#pragma once

#include <string>
#include <vector>

#include "frontend/arrays.h"
#include "frontend/diagnostics.h"

namespace xjitc {

absl::StatusOr<StoredArray> DecodeNpy(absl::string_view file);
std::string EncodeNpy(const Literal& array);

absl::StatusOr<std::vector<StoredArray>> DecodeNpz(absl::string_view file);
absl::StatusOr<std::string> EncodeNpz(const std::vector<StoredArray>& arrays);

absl::StatusOr<std::vector<StoredArray>> DecodeSafetensors(absl::string_view file);
absl::StatusOr<std::string> EncodeSafetensors(const std::vector<StoredArray>& arrays);

// The array of `shape` that `data` holds, if their sizes agree. The shape may be absurd.
absl::StatusOr<Literal> ArrayFromBytes(Shape shape, absl::string_view data);
absl::string_view BytesOf(const Literal& array);

}  // namespace xjitc
