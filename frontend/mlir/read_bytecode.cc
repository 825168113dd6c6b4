#include "frontend/mlir/read_bytecode.h"

#include <map>
#include <ranges>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "frontend/mlir/decoder.h"
#include "ir/support/limits.h"

namespace xjitc::mlir {
namespace {

// The newest StableHLO whose operations are all in `properties.def`.
constexpr std::pair<int, int> kNewestStablehlo = {1, 27};

// The versions of the bytecode that changed what this reads.
enum Version : uint8_t {
  kDialectVersions = 1,
  kRegionSections = 2,
  kUseOrders = 3,
  kOptionalLocations = 4,
  kProperties = 5,
  kNewest = 6,
};

enum SectionId : uint8_t {
  kStrings = 0,
  kDialects = 1,
  kEntries = 2,
  kEntrySizes = 3,
  kOperations = 4,
  kResources = 5,
  kResourceSizes = 6,
  kPropertyLists = 8,
  kSectionCount,
};

// What follows an operation's name and location.
enum Part : uint8_t {
  kHasAttributes = 0x01,
  kHasResults = 0x02,
  kHasOperands = 0x04,
  kHasSuccessors = 0x08,
  kHasRegions = 0x10,
  kHasUseOrders = 0x20,
  kHasProperties = 0x40,
};

struct OperationName {
  std::string stored;  // Without VHLO's `_v1`.
  std::string plain;   // As StableHLO has it.
  bool is_registered;
};

OperationName NameOf(absl::string_view dialect, absl::string_view name, bool is_registered) {
  if (dialect == "vhlo") name = name.substr(0, name.rfind("_v"));
  std::string stored = absl::StrCat(dialect, ".", name);
  if (dialect == "vhlo") dialect = name == "func" || name == "call" ? "func" : "stablehlo";
  return {std::move(stored), absl::StrCat(dialect, ".", name), is_registered};
}

class BytecodeReader {
 public:
  BytecodeReader(ByteReader::File& file, Document& document)
      : in_(file),
        sections_(kSectionCount, ByteReader(file, {})),
        document_(document),
        decoder_(tables_, document.pool) {}

  void Read() {
    ReadHeader();
    while (!in_.AtEnd()) {
      auto [id, contents] = in_.NextSection();
      if (ByteReader* section = in_.Lookup(sections_, id)) *section = contents;
    }
    ReadStrings(sections_[kStrings]);
    ReadDialects(sections_[kDialects]);
    ReadEntries(sections_[kEntrySizes], sections_[kEntries]);
    ReadResources(sections_[kResourceSizes], sections_[kResources]);
    ByteReader& lists = sections_[kPropertyLists];
    for (uint64_t count = lists.AtEnd() ? 0 : lists.Count(); count > 0; --count) {
      properties_.push_back(lists.Part(lists.Number()));
    }
    Scope scope;
    ReadBlock(sections_[kOperations], scope, document_.top);
  }

 private:
  // A region numbers its values after all those of the regions around it, up to an isolated one.
  struct Scope {
    std::map<uint64_t, ValueId> values;
    uint64_t next = 0;
    uint64_t end = 0;
  };

  void ReadHeader() {
    in_.Bytes(kBytecodeMagic.size());
    version_ = in_.Number();
    absl::string_view producer = in_.UntilZero();
    if (version_ > kNewest) {
      in_.Fail(ErrorAt(document_.location,
                       "this is version %d of MLIR's bytecode, and xjitc knows up to %d", version_,
                       int{kNewest}));
    }
    if (!absl::ConsumePrefix(&producer, "StableHLO_v")) return;
    std::vector<absl::string_view> parts = absl::StrSplit(producer, '.');
    std::pair<int, int> release;
    if (parts.size() != 3 || !absl::SimpleAtoi(parts[0], &release.first) ||
        !absl::SimpleAtoi(parts[1], &release.second)) {
      in_.Damaged("its StableHLO version is no version");
    } else if (auto [major, minor] = kNewestStablehlo; release > kNewestStablehlo) {
      in_.Fail(ErrorAt(document_.location, "this is StableHLO %s, and xjitc knows up to %d.%d",
                       producer, major, minor)
                   .Hint("serialize it for version %d.%d.0, or pass its text", major, minor));
    }
  }

  // The sizes come first, from the last string to the first. Each counts a closing zero.
  void ReadStrings(ByteReader& in) {
    std::vector<uint64_t> sizes(in.Count());
    for (uint64_t& size : std::views::reverse(sizes)) size = in.Number();
    for (uint64_t size : sizes) tables_.strings.push_back(in.Bytes(size).substr(0, size - 1));
  }

  // A dialect, and then `item` for each of a number of its things.
  void ReadGroup(ByteReader& in, absl::FunctionRef<void(absl::string_view dialect)> item) {
    const absl::string_view* dialect = in.Lookup(dialects_, in.Number());
    for (uint64_t count = in.Count(); count > 0 && in.ok(); --count) item(*dialect);
  }

  void ReadDialects(ByteReader& in) {
    auto read_name = [&](Version flagged_since, bool otherwise) {
      return version_ >= flagged_since ? in.NumberAndFlag()
                                       : ByteReader::Flagged{in.Number(), otherwise};
    };
    for (uint64_t count = in.Count(); count > 0; --count) {
      auto [name, has_version] = read_name(kDialectVersions, false);
      dialects_.push_back(decoder_.StringAt(in, name));
      if (has_version) in.NextSection();
    }
    if (version_ >= kOptionalLocations) in.Number();  // How many operations there are.
    while (!in.AtEnd()) {
      ReadGroup(in, [&](absl::string_view dialect) {
        auto [name, is_registered] = read_name(kProperties, true);
        names_.push_back(NameOf(dialect, decoder_.StringAt(in, name), is_registered));
      });
    }
  }

  void ReadEntries(ByteReader& sizes, ByteReader& entries) {
    uint64_t attribute_count = sizes.Count();
    sizes.Number();  // The rest are types.
    while (!sizes.AtEnd()) {
      ReadGroup(sizes, [&](absl::string_view dialect) {
        auto [size, is_encoded] = sizes.NumberAndFlag();
        auto& table =
            tables_.attributes.size() < attribute_count ? tables_.attributes : tables_.types;
        table.push_back({dialect, entries.Part(size), is_encoded});
      });
    }
  }

  // Only the dialects' resources have numbers. Those of tools come before them.
  void ReadResources(ByteReader& sizes, ByteReader& resources) {
    auto read_one = [&] {
      sizes.Number();  // Its name.
      ByteReader resource = resources.Part(sizes.Number());
      sizes.Byte();  // Its kind.
      return resource;
    };
    for (uint64_t tools = sizes.AtEnd() ? 0 : sizes.Count(); tools > 0; --tools) {
      sizes.Number();
      for (uint64_t count = sizes.Count(); count > 0; --count) read_one();
    }
    while (!sizes.AtEnd())
      ReadGroup(sizes, [&](absl::string_view) { tables_.resources.push_back(read_one()); });
  }

  ValueId Define(ByteReader& in, Scope& scope, Value value) {
    if (scope.next >= scope.end) in.Damaged("a region has more values than it declares");
    return scope.values[scope.next++] = document_.Add(value);
  }

  void ReadRegion(ByteReader& in, Scope& scope, Region& region) {
    uint64_t blocks = in.Number();
    if (blocks == 0) return;
    if (blocks > 1)
      in.Fail(
          ErrorAt(document_.location, "a region has %d blocks, and StableHLO's have one", blocks));
    if (++depth_ > kMaxCallDepth)
      in.Fail(
          ErrorAt(document_.location, "regions nest deeper than the limit of %d", kMaxCallDepth));
    uint64_t outer_next = std::exchange(scope.next, scope.end);
    uint64_t outer_end = std::exchange(scope.end, scope.end + in.Count());
    ReadBlock(in, scope, region);
    scope.values.erase(scope.values.lower_bound(outer_end), scope.values.end());
    scope.next = outer_next;
    scope.end = outer_end;
    --depth_;
  }

  void ReadBlock(ByteReader& in, Scope& scope, Region& region) {
    auto [operations, has_arguments] = in.NumberAndFlag();
    for (uint64_t count = has_arguments ? in.Count() : 0; count > 0; --count) {
      auto [type, has_origin] = version_ >= kOptionalLocations
                                    ? in.NumberAndFlag()
                                    : ByteReader::Flagged{in.Number(), true};
      Value argument = {decoder_.TypeAt(in, type)};
      if (has_origin) argument.origin = decoder_.AttributeAt(in, in.Number());
      region.arguments.push_back(Define(in, scope, argument));
    }
    if (has_arguments && version_ >= kUseOrders && in.Byte() != 0)
      SkipUseOrders(in, region.arguments.size());
    for (; operations > 0 && in.ok(); --operations)
      ReadOperation(in, scope, region.operations.emplace_back());
  }

  static void SkipUseOrders(ByteReader& in, size_t value_count) {
    for (uint64_t count = value_count > 1 ? in.Count() : 1; count > 0; --count) {
      if (value_count > 1) in.Number();
      for (uint64_t uses = in.NumberAndFlag().number; uses > 0 && in.ok(); --uses) in.Number();
    }
  }

  void ReadOperation(ByteReader& in, Scope& scope, Operation& operation) {
    const OperationName* name = in.Lookup(names_, in.Number());
    if (name == nullptr) return;
    uint8_t parts = in.Byte();
    auto count_of = [&](Part part) { return (parts & part) != 0 ? in.Count() : 0; };
    operation = {.name = name->plain,
                 .origin = decoder_.AttributeAt(in, in.Number()),
                 .location = document_.location};
    if ((parts & kHasAttributes) != 0)
      operation.attributes = decoder_.AttributeAt(in, in.Number())->fields;
    if ((parts & kHasProperties) != 0) {
      if (const ByteReader* list = in.Lookup(properties_, in.Number()))
        ReadProperties(*list, *name, operation.attributes);
    }
    std::vector<const Attribute*> types(count_of(kHasResults));
    for (const Attribute*& type : types) type = decoder_.TypeAt(in, in.Number());
    for (uint64_t count = count_of(kHasOperands); count > 0; --count) {
      auto operand = scope.values.find(in.Number());
      if (operand == scope.values.end()) return in.Damaged("a value is used before it is defined");
      operation.operands.push_back(operand->second);
    }
    if ((parts & kHasSuccessors) != 0)
      in.Fail(ErrorAt(document_.location, "`%s` branches, which StableHLO cannot", name->plain));
    if ((parts & kHasUseOrders) != 0) SkipUseOrders(in, types.size());
    if ((parts & kHasRegions) != 0) ReadRegions(in, scope, operation);
    for (const Attribute* type : types) operation.results.push_back(Define(in, scope, {type}));
  }

  void ReadRegions(ByteReader& in, Scope& scope, Operation& operation) {
    auto [count, is_isolated] = in.NumberAndFlag();
    bool has_section = is_isolated && version_ >= kRegionSections;
    ByteReader section = has_section ? in.NextSection().contents : in;
    Scope own;
    for (; count > 0 && in.ok(); --count) {
      ReadRegion(has_section ? section : in, is_isolated ? own : scope,
                 operation.regions.emplace_back());
    }
  }

  void ReadProperties(ByteReader in, const OperationName& name, Fields& attributes) {
    if (!name.is_registered) {
      attributes = Join(attributes, decoder_.AttributeAt(in, in.Number())->fields);
      return;
    }
    std::vector<uint64_t> numbers;
    while (!in.AtEnd()) numbers.push_back(in.Number());
    std::optional<std::vector<Property>> properties = FindProperties(name.stored, numbers);
    if (!properties) {
      return in.Fail(ErrorAt(document_.location,
                             "`%s` has %d properties, which xjitc does not know", name.stored,
                             numbers.size())
                         .Hint("pass a portable artifact, or the text"));
    }
    for (size_t i = 0; i < properties->size(); ++i) {
      auto [key, is_optional] = (*properties)[i];
      if (is_optional && numbers[i] % 2 == 0) continue;
      attributes.push_back(
          {std::string(key), decoder_.AttributeAt(in, numbers[i] >> (is_optional ? 1 : 0))});
    }
  }

  ByteReader in_;
  std::vector<ByteReader> sections_;
  Document& document_;
  uint64_t version_ = 0;
  Tables tables_;
  Decoder decoder_;
  std::vector<absl::string_view> dialects_;
  std::vector<OperationName> names_;
  std::vector<ByteReader> properties_;
  int64_t depth_ = 0;
};

}  // namespace

absl::Status ReadBytecode(absl::string_view bytes, const std::string& file_name,
                          Document& document) {
  document.location = WholeFile(file_name);
  ByteReader::File file{bytes, document.location};
  BytecodeReader(file, document).Read();
  return file.status;
}

}  // namespace xjitc::mlir
