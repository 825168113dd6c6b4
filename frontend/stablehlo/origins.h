// Turns MLIR's locations into HLO's metadata: an op's name, and its Python stack.

#pragma once

#include <map>

#include "absl/container/flat_hash_map.h"
#include "ir/hlo/module.h"
#include "ir/mlir/attribute.h"

namespace xjitc::stablehlo {

class Origins {
 public:
  explicit Origins(SourceTables& tables) : tables_(tables) {}

  // `location` may be null.
  Metadata MetadataOf(const mlir::Attribute* location);

 private:
  // The row of the innermost frame of `location`, once that is called from the row `parent`.
  int32_t FrameOf(const mlir::Attribute* location, int32_t parent);
  int32_t AddFrame(const std::string& function, const mlir::Attribute& file, int32_t parent);

  SourceTables& tables_;
  absl::flat_hash_map<std::pair<const mlir::Attribute*, int32_t>, int32_t> frames_;
  std::map<std::string, int32_t> files_;
  std::map<std::string, int32_t> functions_;
  int steps_left_ = 0;
};

// The text of a location that is a name, or else nothing.
std::string NameIn(const mlir::Attribute* location);

}  // namespace xjitc::stablehlo
