#include "frontend/text/suggestion.h"

#include <algorithm>

#include "llvm/ADT/StringRef.h"

namespace xjitc {
namespace {

constexpr size_t kMaxEdits = 3;
constexpr size_t kCharactersPerEdit = 3;
// A comparison takes time in the square of the length.
constexpr size_t kMaxLength = 100;

}  // namespace

Suggestion::Suggestion(absl::string_view misspelt)
    : misspelt_(misspelt), edits_(std::min(kMaxEdits, misspelt.size() / kCharactersPerEdit)) {}

void Suggestion::Consider(absl::string_view candidate) {
  if (edits_ == 0 || misspelt_.size() > kMaxLength) return;
  unsigned edits = llvm::StringRef(misspelt_.data(), misspelt_.size())
                       .edit_distance({candidate.data(), candidate.size()},
                                      /*AllowReplacements=*/true, edits_);
  // Ties go by the alphabet, so that the order of a hash table never shows.
  if (edits < edits_ || (edits == edits_ && (nearest_.empty() || candidate < nearest_))) {
    nearest_ = std::string(candidate);
    edits_ = edits;
  }
}

Diagnostic Suggestion::AddTo(Diagnostic error) const {
  return nearest_.empty() ? error : error.Hint("did you mean `%s`?", nearest_);
}

}  // namespace xjitc
