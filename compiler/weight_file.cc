#include "compiler/weight_file.h"

#include <algorithm>

#include <map>
#include "absl/strings/escaping.h"
#include "frontend/diagnostics.h"
#include "frontend/match_arrays.h"
#include "runtime_stub/abi.h"

namespace xjitc {
namespace {

// The position of an argument says nothing about that of a weight, so only a key may use one.
absl::StatusOr<std::vector<ListedArray>> FindArrays(const std::vector<StoredWeight>& weights,
                                                    std::vector<ListedArray> arrays) {
  std::map<std::string, size_t> by_key;
  std::vector<NamedArray> wanted;
  for (const StoredWeight& weight : weights) {
    by_key[weight.key] = wanted.size();
    wanted.push_back(weight.array);
  }
  std::vector<ListedArray> renamed = arrays;
  for (ListedArray& array : renamed) {
    auto known = by_key.find(array.name);
    if (known != by_key.end()) {
      array.name = absl::StrCat("arr_", known->second);
    } else if (StoredArray{array.name}.position()) {
      array.name.clear();
    }
    if (known == by_key.end() || array.Fits(wanted[known->second].shape)) continue;
    return ErrorAt(WholeFile(array.file), "%s does not have the shape of %s, which is %s",
                   arrays[&array - renamed.data()].ToString(), wanted[known->second].name,
                   wanted[known->second].shape.ToString());
  }
  ASSIGN_OR_RETURN(std::vector<std::optional<size_t>> matches, MatchListed(renamed, wanted));
  std::vector<ListedArray> found;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (!matches[i]) {
      return Error("no array is given for the weight %s %s", wanted[i].name,
                   wanted[i].shape.ToString())
          .Hint("the program was compiled with one called `%s`",
                absl::Utf8SafeCHexEscape(weights[i].key));
    }
    found.push_back(arrays[*matches[i]]);
  }
  return found;
}

}  // namespace

absl::Status WriteWeights(const std::vector<StoredWeight>& weights,
                          const std::vector<ListedArray>& arrays, llvm::raw_ostream& out) {
  ASSIGN_OR_RETURN(std::vector<ListedArray> found, FindArrays(weights, arrays));
  xjitc_weights_header header = {.version = xjitc_weights_header::kVersion,
                                 .digest = LayoutDigest(weights),
                                 .size_bytes = static_cast<uint64_t>(FileBytes(weights))};
  std::ranges::copy(xjitc_weights_header::kMagic, header.magic);
  out.write(reinterpret_cast<const char*>(&header), sizeof(header));
  int64_t end = sizeof(header);
  for (size_t i = 0; i < weights.size(); ++i) {
    const StoredWeight& weight = weights[i];
    out.write_zeros(weight.offset - std::exchange(end, weight.offset + weight.size_bytes()));
    ASSIGN_OR_RETURN(ListedArray::Elements elements, found[i].ReadAs(weight.array.shape));
    LayOut(elements.bytes, weight.array.shape, weight.layout,
           [&](std::span<const std::byte> bytes) {
             out.write(reinterpret_cast<const char*>(bytes.data()), bytes.size());
             found[i].release();
           });
  }
  return absl::OkStatus();
}

absl::Status AddWeightFile(const std::vector<StoredWeight>& weights,
                           const std::vector<ListedArray>& arrays, const std::string& path,
                           OutputFiles& files) {
  absl::Status status;
  RETURN_IF_ERROR(files.Add(
      path, [&](llvm::raw_ostream& out) { status = WriteWeights(weights, arrays, out); }));
  return status;
}

}  // namespace xjitc
