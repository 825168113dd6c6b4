// Finds in files of arrays the values of a program's arguments or results.
//
// An array of a file goes by its key, and that of an `.npy` file by the file's stem. `arr_N` names
// the N-th. Otherwise the nearest of these settles it: the name or the path as it is; the same
// words with other punctuation, as "params.layers.0.w" for `params['layers'][0]['w']`; those words
// without the first part of the path, as "layers.0.w". An error lists both sides.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frontend/arrays.h"
#include "frontend/list_arrays.h"
#include "ir/hlo/literal.h"
#include "ir/hlo/named_array.h"
#include "ir/support/error.h"

namespace xjitc {

// A value for those of `arguments` that the file names. It may hold no other array.
absl::StatusOr<std::vector<std::optional<Literal>>> MatchSomeArguments(
    const ArrayFile& file, const std::vector<NamedArray>& arguments);

// A value for each. Arrays whose names settle nothing go in order only where that is no guess: when
// each has a file of its own, or when no two arguments have one shape.
absl::StatusOr<std::vector<Literal>> ReadArguments(const std::vector<std::string>& paths,
                                                   const std::vector<NamedArray>& arguments);

// A value for each. Arrays that name no result at all go in order, since a wrong order can only
// fail a check.
absl::StatusOr<std::vector<Literal>> ReadResults(const std::string& path,
                                                 const std::vector<NamedArray>& results);

// For each of `arguments`, the position of the array of `listed` that names it, if any. Other
// arrays do no harm: a checkpoint often holds more than one program needs.
absl::StatusOr<std::vector<std::optional<size_t>>> MatchListed(
    const std::vector<ListedArray>& listed, const std::vector<NamedArray>& arguments);

// Gives a test of whether a key names any of `arguments`.
std::function<bool(const std::string& key)> NamesAny(const std::vector<NamedArray>& arguments);

// The sizes of those of `arguments` that `supplied` or the files at `paths` hold. A size that is
// `Shape::kUnbounded` fits any.
absl::StatusOr<std::vector<std::optional<Dims>>> SizesInFiles(
    const std::vector<ListedArray>& supplied, const std::vector<std::string>& paths,
    const std::vector<NamedArray>& arguments);

// "x f32[3], weights f32[3,2]".
std::string ListArrays(const std::vector<NamedArray>& arrays);

}  // namespace xjitc
