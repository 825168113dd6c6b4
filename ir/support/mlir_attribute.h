// Reads the attributes that JAX leaves in HLO as MLIR text: a custom call's options, and Shardy's
// meshes and shardings.
//
//   {lower = true, uplo = 76 : ui8}
//   #sdy.mesh<["data"=2, "model"=2], device_ids=[3, 2, 1, 0]>
//
// It knows the punctuation alone, and so no dialect. A JSON object reads as a dictionary.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace xjitc {

struct MlirAttribute {
  std::string key;   // What stands before its `=`, if anything does.
  std::string text;  // A word, a number, or a string as it is written between its quotes.
  std::vector<MlirAttribute> elements;  // Those in the brackets, of any kind, that follow the text.

  // The element with that key, or null.
  const MlirAttribute* Find(absl::string_view wanted) const;
  std::optional<int64_t> AsInteger() const;
};

// Types, as in `3 : i64`, are dropped. Gives nothing unless `text` is one whole attribute.
std::optional<MlirAttribute> ParseMlirAttribute(absl::string_view text);

}  // namespace xjitc
