// The options of one of JAX's custom calls, whose `backend_config` is an MLIR dictionary such as
// `{lower = true, uplo = 76 : ui8}`.

#pragma once

#include <map>
#include <string>

#include "ir/hlo/instruction.h"

namespace xjitc {

// An option that is missing or wrong reads as zero, and leaves an error in `status`.
class CallOptions {
 public:
  explicit CallOptions(const Instruction& call);

  void Set(const std::string& name, const std::string& value) { values_[name] = value; }
  bool Has(const std::string& name) const { return values_.contains(name); }
  // Older calls have numbers without names in place of a dictionary.
  std::optional<int64_t> first_number() const { return first_number_; }

  bool Flag(const std::string& name);
  int32_t Number(const std::string& name);
  // One of LAPACK's `letters`, given by its ASCII code.
  char Letter(const std::string& name, absl::string_view letters);
  // What a CUDA call says by `flag`, and a LAPACK call by picking the first of two `letters`.
  bool Choice(const std::string& flag, const std::string& name, absl::string_view letters);

  const absl::Status& status() const { return status_; }

 private:
  void Reject(const std::string& name, absl::string_view expected);

  const Instruction& call_;
  std::map<std::string, std::string> values_;
  std::optional<int64_t> first_number_;
  absl::Status status_;
};

// The dimension along which an `ApproxTopK` call picks, unless its option is malformed.
std::optional<int64_t> ReductionDimension(const Instruction& call);

}  // namespace xjitc
