// What compiling a group gives, as bytes. This is what the cache keeps, what `xjitc compile` writes
// and what `xjitc run` loads.

#pragma once

#include <string>
#include <vector>

namespace xjitc {

struct Artifact {
  std::string name;
  std::string triple;
  std::string header;
  std::string manifest;
  // One for each module. The first also holds the program's description.
  std::vector<std::string> objects;

  // Whether the program calls the system's LAPACK.
  bool NeedsLapack() const;
  // Of all its modules together.
  int64_t InstanceCount() const;
};

}  // namespace xjitc
