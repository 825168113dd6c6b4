#include "codegen/artifact/object_builder.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "ir/support/error.h"
#include "llvm/Object/ELF.h"

namespace xjitc {
namespace {

namespace elf = llvm::ELF;
using ElfFile = llvm::object::ELF64LEFile;

struct SectionKind {
  const char* name;
  uint64_t flags;
};

constexpr SectionKind kSectionKinds[ObjectBuilder::kSectionCount] = {
    {".text", elf::SHF_ALLOC | elf::SHF_EXECINSTR},
    {".rodata", elf::SHF_ALLOC},
    {".data.rel.ro", elf::SHF_ALLOC | elf::SHF_WRITE},
    {".data", elf::SHF_ALLOC | elf::SHF_WRITE},
    {".eh_frame", elf::SHF_ALLOC},
};

// Notes, and what is not loaded, are left out.
std::optional<ObjectBuilder::Section> Classify(const ElfFile& file,
                                               const ElfFile::Elf_Shdr& header) {
  llvm::StringRef name = llvm::cantFail(file.getSectionName(header));
  if ((header.sh_flags & elf::SHF_ALLOC) == 0 || header.sh_type == elf::SHT_NOTE)
    return std::nullopt;
  if (name == ".eh_frame") return ObjectBuilder::kFrames;
  if ((header.sh_flags & elf::SHF_EXECINSTR) != 0) return ObjectBuilder::kText;
  if ((header.sh_flags & elf::SHF_WRITE) == 0) return ObjectBuilder::kReadOnly;
  return name.starts_with(".data.rel.ro") ? ObjectBuilder::kReadOnlyOnceRelocated
                                          : ObjectBuilder::kWritable;
}

// Lays out an ELF file: its header, the contents of its sections, and then their table.
class ElfWriter {
 public:
  explicit ElfWriter(uint16_t machine) : machine_(machine) {}

  uint32_t AddName(const std::string& name) {
    size_t offset = names_.size();
    names_.append(name.c_str(), name.size() + 1);
    return name.empty() ? 0 : offset;
  }

  // Gives the section's place in the file.
  uint64_t AddSection(const std::string& name, elf::Elf64_Shdr header) {
    header.sh_name = AddName(name);
    header.sh_offset = llvm::alignTo(end_, header.sh_addralign);
    end_ = header.sh_offset + header.sh_size;
    return headers_.emplace_back(header).sh_offset;
  }

  template <typename Entry>
  void AddTable(const std::string& name, elf::Elf64_Shdr header, std::span<const Entry> entries) {
    header.sh_size = entries.size_bytes();
    header.sh_entsize = sizeof(Entry);
    header.sh_addralign = alignof(Entry);
    Put(AddSection(name, header), std::as_bytes(entries));
  }

  // `bytes` must last until `Finish`.
  void Put(uint64_t offset, std::span<const std::byte> bytes) { puts_.emplace_back(offset, bytes); }

  // The names, of symbols and sections alike, make the last section.
  std::string Finish() && {
    uint64_t names_offset = AddSection(".strtab", {.sh_type = elf::SHT_STRTAB, .sh_addralign = 1});
    headers_.back().sh_size = names_.size();
    Put(names_offset, std::as_bytes(std::span(names_)));
    elf::Elf64_Ehdr header = {
        .e_ident = {0x7f, 'E', 'L', 'F', elf::ELFCLASS64, elf::ELFDATA2LSB, elf::EV_CURRENT},
        .e_type = elf::ET_REL,
        .e_machine = machine_,
        .e_version = elf::EV_CURRENT,
        .e_shoff = llvm::alignTo(names_offset + names_.size(), alignof(elf::Elf64_Shdr)),
        .e_ehsize = sizeof(elf::Elf64_Ehdr),
        .e_shentsize = sizeof(elf::Elf64_Shdr),
        .e_shnum = static_cast<uint16_t>(headers_.size()),
        .e_shstrndx = static_cast<uint16_t>(headers_.size() - 1)};
    Put(0, std::as_bytes(std::span(&header, 1)));
    Put(header.e_shoff, std::as_bytes(std::span(headers_)));
    std::string file(header.e_shoff + std::span(headers_).size_bytes(), '\0');
    for (const auto& [offset, bytes] : puts_) {
      std::ranges::copy(bytes, reinterpret_cast<std::byte*>(file.data() + offset));
    }
    return file;
  }

 private:
  uint16_t machine_;
  uint64_t end_ = sizeof(elf::Elf64_Ehdr);
  std::string names_ = std::string(1, '\0');
  std::vector<elf::Elf64_Shdr> headers_ = {{}};
  std::vector<std::pair<uint64_t, std::span<const std::byte>>> puts_;
};

}  // namespace

ObjectBuilder::ObjectBuilder(Architecture architecture) : architecture_(architecture) {
  for (int section = 0; section < kSectionCount; ++section) {
    symbols_.push_back({.section = static_cast<Section>(section),
                        .elf_type = elf::STT_SECTION,
                        .visibility = Visibility::kLocal});
  }
}

ObjectBuilder::Address ObjectBuilder::Append(Section section, std::span<const std::byte> bytes,
                                             int64_t alignment) {
  Contents& contents = sections_[section];
  auto offset = static_cast<int64_t>(llvm::alignTo(contents.size_bytes, alignment));
  contents.pieces.push_back({offset, bytes});
  contents.size_bytes = offset + std::ssize(bytes);
  contents.alignment = std::max(contents.alignment, alignment);
  return {section, offset};
}

void ObjectBuilder::AppendObject(std::span<const std::byte> elf) {
  ElfFile file =
      llvm::cantFail(ElfFile::create({reinterpret_cast<const char*>(elf.data()), elf.size()}));
  auto headers = llvm::cantFail(file.sections());
  std::vector<std::optional<Address>> starts(headers.size());
  for (size_t i = 0; i < headers.size(); ++i) {
    const ElfFile::Elf_Shdr& header = headers[i];
    if (std::optional<Section> section = Classify(file, header)) {
      bool is_zero = header.sh_type == elf::SHT_NOBITS;
      // A gap between the records of frames would read as their end.
      int64_t alignment = section == kFrames ? 4 : std::max<int64_t>(header.sh_addralign, 1);
      starts[i] =
          Append(*section,
                 is_zero ? Allocate(header.sh_size) : elf.subspan(header.sh_offset, header.sh_size),
                 alignment);
    }
  }

  const auto* table = llvm::find_if(
      headers, [](const ElfFile::Elf_Shdr& header) { return header.sh_type == elf::SHT_SYMTAB; });
  if (table == headers.end()) return;
  llvm::StringRef names = llvm::cantFail(file.getStringTableForSymtab(*table));
  std::vector<Address> addresses;  // Of each of the object's symbols.
  for (const ElfFile::Elf_Sym& symbol : llvm::cantFail(file.symbols(table))) {
    std::string name = llvm::cantFail(symbol.getName(names)).str();
    std::optional<Address> start =
        symbol.st_shndx < starts.size() ? starts[symbol.st_shndx] : std::nullopt;
    if (!start || symbol.getType() == elf::STT_SECTION) {
      addresses.push_back(symbol.isExternal() ? Find(name) : start.value_or(Address{}));
      continue;
    }
    uint32_t index = symbol.isExternal() ? Find(name).symbol : symbols_.size();
    if (index == symbols_.size()) symbols_.emplace_back();
    CHECK(symbols_[index].section == kSectionCount);
    symbols_[index] = {std::move(name),
                       static_cast<Section>(start->symbol),
                       start->offset + static_cast<int64_t>(symbol.st_value),
                       static_cast<int64_t>(symbol.st_size),
                       symbol.getType(),
                       Visibility::kLocal};
    addresses.push_back({index});
  }

  for (const ElfFile::Elf_Shdr& header : headers) {
    std::optional<Address> start =
        header.sh_type == elf::SHT_RELA ? starts[header.sh_info] : std::nullopt;
    if (!start) continue;
    for (const ElfFile::Elf_Rela& entry : llvm::cantFail(file.relas(header))) {
      sections_[start->symbol].relocations.push_back(
          {start->offset + static_cast<int64_t>(entry.r_offset),
           entry.getType(/*isMips64EL=*/false),
           addresses[entry.getSymbol(/*isMips64EL=*/false)] + entry.r_addend});
    }
  }
}

ObjectBuilder::Address ObjectBuilder::Find(const std::string& name) {
  auto [entry, is_new] = by_name_.emplace(name, symbols_.size());
  if (is_new) symbols_.push_back({.name = name});
  return {entry->second};
}

void ObjectBuilder::Define(const std::string& name, Address address, int64_t size_bytes,
                           Visibility visibility) {
  CHECK(address.symbol < kSectionCount);
  Symbol& symbol = symbols_[Find(name).symbol];
  auto section = static_cast<Section>(address.symbol);
  symbol = {name, section, address.offset, size_bytes, elf::STT_OBJECT, visibility};
}

void ObjectBuilder::Publish(const std::string& name, const std::string& hidden_name) {
  Symbol copy = symbols_[by_name_.at(name)];
  copy.name = hidden_name;
  copy.visibility = Visibility::kHidden;
  symbols_[Find(hidden_name).symbol] = std::move(copy);
}

void ObjectBuilder::StorePointer(Address place, Address target) {
  bool is_x86 = architecture_ == Architecture::kX86;
  uint32_t type = is_x86 ? uint32_t{elf::R_X86_64_64} : uint32_t{elf::R_AARCH64_ABS64};
  sections_[place.symbol].relocations.push_back({place.offset, type, target});
}

std::vector<std::string> ObjectBuilder::UndefinedSymbols() const {
  std::vector<std::string> names;
  for (const auto& [name, index] : by_name_) {
    if (symbols_[index].section == kSectionCount) names.push_back(name);
  }
  return names;
}

// After the null section come those with contents, their relocations, and the symbols.
std::string ObjectBuilder::Finish() const {
  constexpr uint32_t kSymbolSection = 1 + 2 * kSectionCount;
  bool is_x86 = architecture_ == Architecture::kX86;
  ElfWriter writer(is_x86 ? elf::EM_X86_64 : elf::EM_AARCH64);

  std::vector<elf::Elf64_Sym> table(1);
  std::vector<uint32_t> positions(symbols_.size());
  uint32_t first_global = 0;
  for (uint8_t binding : {elf::STB_LOCAL, elf::STB_GLOBAL}) {
    first_global = table.size();
    for (size_t i = 0; i < symbols_.size(); ++i) {
      const Symbol& symbol = symbols_[i];
      if ((symbol.visibility == Visibility::kLocal) != (binding == elf::STB_LOCAL)) continue;
      positions[i] = table.size();
      elf::Elf64_Sym& entry = table.emplace_back();
      entry.st_name = writer.AddName(symbol.name);
      entry.setBindingAndType(binding, symbol.elf_type);
      if (symbol.visibility == Visibility::kHidden) entry.st_other = elf::STV_HIDDEN;
      if (symbol.section != kSectionCount) entry.st_shndx = 1 + symbol.section;
      entry.st_value = symbol.offset;
      entry.st_size = symbol.size_bytes;
    }
  }

  for (uint32_t i = 0; i < kSectionCount; ++i) {
    uint64_t start = writer.AddSection(
        kSectionKinds[i].name, {.sh_type = elf::SHT_PROGBITS,
                                .sh_flags = kSectionKinds[i].flags,
                                .sh_size = static_cast<uint64_t>(sections_[i].size_bytes),
                                .sh_addralign = static_cast<uint64_t>(sections_[i].alignment)});
    for (const Piece& piece : sections_[i].pieces) writer.Put(start + piece.offset, piece.bytes);
  }
  std::array<std::vector<elf::Elf64_Rela>, kSectionCount> relocations;
  for (uint32_t i = 0; i < kSectionCount; ++i) {
    for (const Relocation& relocation : sections_[i].relocations) {
      elf::Elf64_Rela& entry = relocations[i].emplace_back();
      entry.r_offset = relocation.offset;
      entry.r_addend = relocation.target.offset;
      entry.setSymbolAndType(positions[relocation.target.symbol], relocation.elf_type);
    }
    writer.AddTable<elf::Elf64_Rela>(std::string(".rela") + kSectionKinds[i].name,
                                     {.sh_type = elf::SHT_RELA,
                                      .sh_flags = elf::SHF_INFO_LINK,
                                      .sh_link = kSymbolSection,
                                      .sh_info = 1 + i},
                                     relocations[i]);
  }
  writer.AddTable<elf::Elf64_Sym>(
      ".symtab",
      {.sh_type = elf::SHT_SYMTAB, .sh_link = kSymbolSection + 2, .sh_info = first_global}, table);
  // Without this section a linker would make the stack executable.
  writer.AddSection(".note.GNU-stack", {.sh_type = elf::SHT_PROGBITS, .sh_addralign = 1});
  return std::move(writer).Finish();
}

}  // namespace xjitc
