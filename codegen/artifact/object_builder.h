// Builds one relocatable ELF object out of other objects and plain data.
//
// A module compiles as several units at once, but a build system wants one file of a known name.
// Joining them here spares starting a linker, lets constants go in as bytes without passing through
// LLVM, and makes every symbol local but the few that are asked for, so that the objects of
// different programs never clash. LLVM's own writer would hold one more copy of the constants, and
// takes twice as long over them.

#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "ir/target/target.h"

namespace xjitc {

class ObjectBuilder {
 public:
  enum Section : uint8_t {
    kText,
    kReadOnly,
    kReadOnlyOnceRelocated,
    kWritable,
    kFrames,
    kSectionCount
  };
  enum class Visibility : uint8_t { kLocal, kHidden, kExported };

  // A number of bytes past a symbol. The first symbols stand for the sections, in their order.
  struct Address {
    uint32_t symbol = 0;
    int64_t offset = 0;

    Address operator+(int64_t bytes) const { return {symbol, offset + bytes}; }
  };

  explicit ObjectBuilder(Architecture architecture);

  // What these two are given must last until `Finish`.
  void AppendObject(std::span<const std::byte> elf);
  Address Append(Section section, std::span<const std::byte> bytes, int64_t alignment);
  // Zeroed bytes that last as long as the builder.
  std::span<std::byte> Allocate(size_t size_bytes) { return allocations_.emplace_back(size_bytes); }

  // Where `name` is, whether this object comes to define it or another does.
  Address Find(const std::string& name);
  void Define(const std::string& name, Address address, int64_t size_bytes, Visibility visibility);
  // Gives a function that an appended object defined a name that other objects can call.
  void Publish(const std::string& name, const std::string& hidden_name);
  // Has the linker store the address `target` at `place`.
  void StorePointer(Address place, Address target);

  std::vector<std::string> UndefinedSymbols() const;
  std::string Finish() const;

 private:
  struct Symbol {
    std::string name;
    Section section = kSectionCount;  // Until it is defined.
    int64_t offset = 0;
    int64_t size_bytes = 0;
    uint8_t elf_type = 0;
    Visibility visibility = Visibility::kExported;
  };
  struct Relocation {
    int64_t offset;
    uint32_t elf_type;
    Address target;
  };
  struct Piece {
    int64_t offset;
    std::span<const std::byte> bytes;
  };
  struct Contents {
    std::vector<Piece> pieces;
    std::vector<Relocation> relocations;
    int64_t size_bytes = 0;
    int64_t alignment = 1;
  };

  Architecture architecture_;
  std::array<Contents, kSectionCount> sections_;
  std::vector<Symbol> symbols_;
  std::map<std::string, uint32_t> by_name_;  // All but those that were local in their object.
  std::deque<std::vector<std::byte>> allocations_;
};

}  // namespace xjitc
