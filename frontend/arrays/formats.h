// The formats of array files, each as a pair of functions between bytes and arrays. Their errors
// say what is wrong with the bytes, and leave it to the caller to name the file.

#pragma once

#include <string>
#include <vector>

#include "frontend/arrays.h"
#include "frontend/diagnostics.h"
#include "frontend/list_arrays.h"

namespace xjitc {

// These read no more than the headers. What they give refers to `file`.
absl::StatusOr<std::vector<ListedArray>> ListNpz(absl::string_view file);
absl::StatusOr<std::vector<ListedArray>> ListSafetensors(absl::string_view file);
// `start` need hold no more of an `.npy` file than that.
absl::StatusOr<ListedArray> ReadNpyHeader(absl::string_view start);

absl::StatusOr<StoredArray> DecodeNpy(absl::string_view file);
std::string EncodeNpy(const Literal& array);

absl::StatusOr<std::vector<StoredArray>> DecodeNpz(absl::string_view file);
absl::StatusOr<std::string> EncodeNpz(const std::vector<StoredArray>& arrays);

absl::StatusOr<std::vector<StoredArray>> DecodeSafetensors(absl::string_view file);
absl::StatusOr<std::string> EncodeSafetensors(const std::vector<StoredArray>& arrays);

// For both, the shape may be absurd.
absl::Status CheckSize(const Shape& shape, std::optional<int64_t> size_bytes);
absl::StatusOr<Literal> ArrayFromBytes(Shape shape, absl::string_view data);
absl::string_view BytesOf(const Literal& array);

}  // namespace xjitc
