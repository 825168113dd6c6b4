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
  // Whether any entry has several, in all its modules together.
  bool HasSeveralInstances() const;
  // Those of its entries, each of which has a handle NAME_program.
  std::vector<std::string> ProgramNames() const;
};

}  // namespace xjitc
