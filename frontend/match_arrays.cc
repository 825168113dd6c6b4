#include "frontend/match_arrays.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "frontend/arrays.h"
#include "ir/support/name_words.h"

namespace xjitc {
namespace {

using Values = std::vector<std::optional<Literal>>;

// The keys by which each wanted array can be named.
class KeyIndex {
 public:
  explicit KeyIndex(const std::vector<NamedArray>& wanted) {
    for (size_t i = 0; i < wanted.size(); ++i) {
      const auto& [name, path, hlo_name, shape] = wanted[i];
      exact_[0][absl::StrCat("arr_", i)].insert(i);
      exact_[name == path ? 0 : 1][name].insert(i);
      exact_[1][path].insert(i);
      by_words_[0][name].insert(i);
      by_words_[0][JoinWords(path)].insert(i);
      std::string inner = JoinWords(path.substr(std::min(path.find_first_of(".["), path.size())));
      if (!std::ranges::all_of(inner, absl::ascii_isdigit)) by_words_[1][inner].insert(i);
    }
    exact_[1].erase("");
    by_words_[0].erase("");
  }

  // The positions of those that `key` names most nearly.
  std::set<size_t> Find(const std::string& key) const {
    for (const Tier& tier : exact_) {
      if (auto found = tier.find(key); found != tier.end()) return found->second;
    }
    for (const Tier& tier : by_words_) {
      if (auto found = tier.find(JoinWords(key)); found != tier.end()) return found->second;
    }
    return {};
  }

 private:
  using Tier = std::map<std::string, std::set<size_t>>;

  std::array<Tier, 2> exact_;
  std::array<Tier, 2> by_words_;
};

struct GivenArray {
  StoredArray stored;
  std::string file;
  std::set<size_t> named;  // Positions among the wanted arrays.

  std::string ToString() const {
    return absl::StrFormat("`%s` %s", absl::Utf8SafeCHexEscape(stored.name), stored.TypeText());
  }
};

class Matcher {
 public:
  // `noun` is "argument" or "result".
  Matcher(const std::vector<NamedArray>& wanted, const char* noun) : wanted_(wanted), noun_(noun) {}

  absl::Status Read(const std::vector<std::string>& paths) {
    std::vector<ArrayFile> files;
    for (const std::string& path : paths) {
      ASSIGN_OR_RETURN(std::vector<StoredArray> arrays, ReadArrays(path));
      files.push_back({path, std::move(arrays)});
    }
    Take(std::move(files));
    return absl::OkStatus();
  }

  void Take(std::vector<ArrayFile> files) {
    KeyIndex index(wanted_);
    if (files.size() == 1) files_ = WholeFile(files[0].name);
    for (auto& [path, arrays] : files) {
      bool is_alone = arrays.size() == 1 && (files.size() > 1 || arrays[0].name.empty());
      has_file_each_ &= is_alone;
      if (is_alone && (arrays[0].name.empty() || arrays[0].position())) {
        arrays[0].name = std::filesystem::path(path).stem();
      }
      for (StoredArray& array : arrays) {
        std::set<size_t> named = index.Find(array.name);
        given_.push_back({std::move(array), path, std::move(named)});
      }
    }
  }

  absl::StatusOr<Values> ByName() const {
    Values values(wanted_.size());
    for (const GivenArray& array : given_) {
      if (array.named.empty()) return Refuse(array, absl::StrCat("names no ", noun_));
      if (array.named.size() > 1) {
        auto name = [&](std::string* out, size_t i) { *out += wanted_[i].name; };
        return Refuse(array, "could be " + absl::StrJoin(array.named, " or ", name));
      }
      size_t i = *array.named.begin();
      if (values[i]) return Refuse(array, "is a second value for " + wanted_[i].name);
      ASSIGN_OR_RETURN(values[i], ValueFor(array, wanted_[i]));
    }
    return values;
  }

  // `trusts_order` says whether the order in a file may stand in for names that settle nothing.
  absl::StatusOr<std::vector<Literal>> All(bool trusts_order) const {
    std::vector<Literal> all;
    if (GoInOrder(trusts_order)) {
      for (size_t i = 0; i < given_.size(); ++i) {
        ASSIGN_OR_RETURN(all.emplace_back(), ValueFor(given_[i], wanted_[i]));
      }
      return all;
    }
    ASSIGN_OR_RETURN(Values values, ByName());
    for (size_t i = 0; i < values.size(); ++i) {
      if (!values[i]) {
        return WithBothSides(ErrorAt(files_, "no array is given for %s", wanted_[i].name));
      }
      all.push_back(*std::move(values[i]));
    }
    return all;
  }

 private:
  bool GoInOrder(bool trusts_order) const {
    if (given_.size() != wanted_.size()) return false;
    auto all = [&](auto holds) { return std::ranges::all_of(given_, holds); };
    if (has_file_each_) {
      // A file may be given again for another argument, but not in place of its own.
      auto has_own_place = [&](const GivenArray& array) {
        auto holds_it = [&](size_t i) { return given_[i].file == array.file; };
        return array.named.empty() || std::ranges::any_of(array.named, holds_it);
      };
      return all(has_own_place);
    }
    auto is_numbered = [](const GivenArray& array) { return array.stored.position().has_value(); };
    auto is_stranger = [](const GivenArray& array) { return array.named.empty(); };
    return files_.source && (all(is_numbered) || (trusts_order && all(is_stranger)));
  }

  absl::StatusOr<Literal> ValueFor(const GivenArray& array, const NamedArray& wanted) const {
    if (std::optional<Literal> value = ValueAs(array.stored, wanted.shape)) return *value;
    return Refuse(array, absl::StrFormat("does not have the shape of %s, which is %s", wanted.name,
                                         wanted.shape.ToString()));
  }

  absl::Status Refuse(const GivenArray& array, const std::string& reason) const {
    return WithBothSides(ErrorAt(WholeFile(array.file), "%s %s", array.ToString(), reason));
  }

  absl::Status WithBothSides(Diagnostic error) const {
    auto describe = [](std::string* out, const GivenArray& array) { *out += array.ToString(); };
    return error
        .Hint("the arrays given are: %s",
              given_.empty() ? "none" : absl::StrJoin(given_, ", ", describe))
        .Hint("the %ss, from arr_0 on, are: %s", noun_, ListArrays(wanted_));
  }

  const std::vector<NamedArray>& wanted_;
  const char* noun_;
  std::vector<GivenArray> given_;
  Location files_;  // Nowhere if there are several.
  bool has_file_each_ = true;
};

bool AllDifferInShape(const std::vector<NamedArray>& arrays) {
  std::set<std::string> shapes;
  for (const NamedArray& array : arrays) {
    // A file may hold a narrow type as raw bytes, which fit any type of that width.
    const Shape& shape = array.shape;
    ElementType type = IsNarrow(shape.type) ? UnsignedType(8 * ByteWidth(shape.type)) : shape.type;
    shapes.insert(Shape::Array(type, shape.dims).ToString());
  }
  return shapes.size() == arrays.size();
}

}  // namespace

absl::StatusOr<Values> MatchSomeArguments(const ArrayFile& file,
                                          const std::vector<NamedArray>& arguments) {
  Matcher matcher(arguments, "argument");
  matcher.Take({file});
  return matcher.ByName();
}

absl::StatusOr<std::vector<Literal>> ReadArguments(const std::vector<std::string>& paths,
                                                   const std::vector<NamedArray>& arguments) {
  Matcher matcher(arguments, "argument");
  RETURN_IF_ERROR(matcher.Read(paths));
  return matcher.All(/*trusts_order=*/AllDifferInShape(arguments));
}

absl::StatusOr<std::vector<Literal>> ReadResults(const std::string& path,
                                                 const std::vector<NamedArray>& results) {
  Matcher matcher(results, "result");
  RETURN_IF_ERROR(matcher.Read({path}));
  return matcher.All(/*trusts_order=*/true);
}

absl::StatusOr<std::vector<std::optional<size_t>>> MatchListed(
    const std::vector<ListedArray>& listed, const std::vector<NamedArray>& arguments) {
  KeyIndex index(arguments);
  std::vector<std::optional<size_t>> matches(arguments.size());
  for (size_t i = 0; i < listed.size(); ++i) {
    std::set<size_t> named = index.Find(listed[i].name);
    if (named.empty()) continue;
    auto refuse = [&](const std::string& reason) {
      return ErrorAt(WholeFile(listed[i].file), "%s %s", listed[i].ToString(), reason);
    };
    const NamedArray& wanted = arguments[*named.begin()];
    if (named.size() > 1)
      return refuse(
          absl::StrCat("could be ", wanted.name, " or ", arguments[*named.rbegin()].name));
    if (std::exchange(matches[*named.begin()], i))
      return refuse("is a second value for " + wanted.name);
    if (!listed[i].Fits(wanted.shape)) {
      return refuse(absl::StrFormat("does not have the shape of %s, which is %s", wanted.name,
                                    wanted.shape.ToString()));
    }
  }
  return matches;
}

std::function<bool(const std::string&)> NamesAny(const std::vector<NamedArray>& arguments) {
  return [index = KeyIndex(arguments)](const std::string& key) { return !index.Find(key).empty(); };
}

absl::StatusOr<std::vector<std::optional<Dims>>> SizesInFiles(
    const std::vector<ListedArray>& supplied, const std::vector<std::string>& paths,
    const std::vector<NamedArray>& arguments) {
  ASSIGN_OR_RETURN(std::vector<std::optional<size_t>> matches, MatchListed(supplied, arguments));
  std::vector<NamedArray> others;
  for (size_t i = 0; i < matches.size(); ++i) {
    if (!matches[i]) others.push_back(arguments[i]);
  }
  ASSIGN_OR_RETURN(std::vector<Literal> given,
                   paths.empty() ? std::vector<Literal>() : ReadArguments(paths, others));
  std::vector<std::optional<Dims>> sizes(matches.size());
  auto next = given.begin();
  for (size_t i = 0; i < matches.size(); ++i) {
    if (matches[i]) sizes[i] = supplied[*matches[i]].shape.dims;
    if (!matches[i] && next != given.end()) sizes[i] = next++->shape().dims;
  }
  return sizes;
}

std::string ListArrays(const std::vector<NamedArray>& arrays) {
  if (arrays.empty()) return "none";
  return absl::StrJoin(arrays, ", ", [](std::string* out, const NamedArray& array) {
    absl::StrAppend(out, array.name, " ", array.shape.ToString());
  });
}

}  // namespace xjitc
