#include "frontend/stablehlo/exported.h"

#include <flatbuffers/flatbuffers.h>

#include "absl/strings/match.h"
#include "frontend/mlir/read_bytecode.h"

namespace xjitc::stablehlo {
namespace {

constexpr int kNewestFormat = 13;
// From here on tokens have their own type, and come before the arguments.
constexpr int kOldestConvention = 9;
constexpr int kNewestConvention = 10;

// The numbers of the fields that matter here.
enum ExportedField : uint8_t {
  kFormat = 0,
  kArguments = 3,
  kPlatforms = 9,
  kModule = 13,
  kConvention = 14,
  kKept = 15,
  kDistinctValues = 19,
  kArgumentNumbers = 22,  // Into the distinct values, in place of `kArguments`.
};
enum ValueField : uint8_t { kSizes = 1, kType = 2 };

// By JAX's number. A random key is a last dimension of words.
struct ValueType {
  ElementType type;
  int key_words = 0;
};
constexpr ValueType kTypes[] = {
    {kPred},     {kS8},         {kS16},      {kS32},        {kS64},    {kU8},
    {kU16},      {kU32},        {kU64},      {kF16},        {kF32},    {kF64},
    {kC64},      {kC128},       {kBF16},     {kS4},         {kU4},     {kF8E4M3B11FNUZ},
    {kF8E4M3FN}, {kF8E4M3FNUZ}, {kF8E5M2},   {kF8E5M2FNUZ}, {kPred},   {kF8E4M3},
    {kF8E3M4},   {kF8E8M0FNU},  {kF4E2M1FN}, {kU32, 2},     {kU32, 4}, {kU32, 4}};

// Verifies each field as it is asked for. What is absent or damaged reads as nothing.
class Reader {
 public:
  explicit Reader(absl::string_view bytes)
      : start_(reinterpret_cast<const uint8_t*>(bytes.data())), verifier_(start_, bytes.size()) {}

  bool ok() const { return ok_; }

  const flatbuffers::Table* Root() {
    return Check(verifier_.VerifyOffset(0) != 0)
               ? Open(flatbuffers::GetRoot<flatbuffers::Table>(start_))
               : nullptr;
  }

  const flatbuffers::Table* Open(const flatbuffers::Table* table) {
    return Check(table->VerifyTableStart(verifier_) && verifier_.EndTable()) ? table : nullptr;
  }

  template <typename T>
  T Number(const flatbuffers::Table* table, int field) {
    flatbuffers::voffset_t slot = flatbuffers::FieldIndexToOffset(field);
    return ok_ && Check(table->VerifyField<T>(verifier_, slot, sizeof(T)))
               ? table->GetField<T>(slot, 0)
               : 0;
  }

  template <typename T>
  const flatbuffers::Vector<T>* List(const flatbuffers::Table* table, int field) {
    flatbuffers::voffset_t slot = flatbuffers::FieldIndexToOffset(field);
    if (!ok_ || !Check(table->VerifyOffset(verifier_, slot))) return nullptr;
    const auto* list = table->GetPointer<const flatbuffers::Vector<T>*>(slot);
    return Check(verifier_.VerifyVector(list)) ? list : nullptr;
  }

  template <typename T>
  Dims Numbers(const flatbuffers::Table* table, int field) {
    const auto* list = List<T>(table, field);
    return list != nullptr ? Dims(list->begin(), list->end()) : Dims();
  }

  std::vector<std::string> Strings(const flatbuffers::Table* table, int field) {
    const auto* list = List<flatbuffers::Offset<flatbuffers::String>>(table, field);
    std::vector<std::string> strings;
    if (list == nullptr || !Check(verifier_.VerifyVectorOfStrings(list))) return strings;
    for (const flatbuffers::String* text : *list) strings.push_back(text->str());
    return strings;
  }

  bool Check(bool holds) { return ok_ = ok_ && holds; }

 private:
  const uint8_t* start_;
  flatbuffers::Verifier verifier_;
  bool ok_ = true;
};

std::vector<Exported::Argument> ReadValues(Reader& in, const flatbuffers::Table* root, int field) {
  std::vector<Exported::Argument> values;
  const auto* list = in.List<flatbuffers::Offset<flatbuffers::Table>>(root, field);
  for (flatbuffers::uoffset_t i = 0; list != nullptr && i < list->size() && in.ok(); ++i) {
    const flatbuffers::Table* value = in.Open(list->Get(i));
    size_t number = in.Number<uint8_t>(value, kType);
    ValueType type = number < std::size(kTypes) ? kTypes[number] : ValueType{kOpaque};
    values.push_back({type.type, in.Strings(value, kSizes)});
    if (type.key_words > 0) values.back().sizes.push_back(std::to_string(type.key_words));
  }
  return values;
}

}  // namespace

absl::StatusOr<Exported> ReadExported(const Source& file) {
  if (file.text.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return absl::NotFoundError("");
  Reader in(file.text);
  const flatbuffers::Table* root = in.Root();
  const auto* module = in.List<char>(root, kModule);
  if (module == nullptr) return absl::NotFoundError("");
  Exported exported = {{module->data(), module->size()}};
  if (!absl::StartsWith(exported.module, mlir::kBytecodeMagic)) return absl::NotFoundError("");

  Location location = WholeFile(file.name);
  if (int format = in.Number<uint16_t>(root, kFormat); format > kNewestFormat) {
    return ErrorAt(location,
                   "this is version %d of `jax.export`'s format, and xjitc knows up to %d", format,
                   kNewestFormat)
        .Hint("pass the text of its `mlir_module()`");
  }
  if (int convention = in.Number<uint16_t>(root, kConvention);
      convention < kOldestConvention || convention > kNewestConvention) {
    return ErrorAt(
        location,
        "this has version %d of `jax.export`'s calling convention, and xjitc knows %d to %d",
        convention, kOldestConvention, kNewestConvention);
  }
  exported.platforms = in.Strings(root, kPlatforms);
  exported.kept = in.Numbers<uint16_t>(root, kKept);
  exported.arguments = ReadValues(in, root, kArguments);
  if (exported.arguments.empty()) {
    std::vector<Exported::Argument> distinct = ReadValues(in, root, kDistinctValues);
    for (int64_t number : in.Numbers<uint32_t>(root, kArgumentNumbers)) {
      if (in.Check(number < std::ssize(distinct))) exported.arguments.push_back(distinct[number]);
    }
  }
  int64_t before = -1;
  for (int64_t kept : exported.kept)
    in.Check(std::exchange(before, kept) < kept && kept < std::ssize(exported.arguments));
  if (!in.ok()) return ErrorAt(location, "this file of `jax.export` is damaged");
  return exported;
}

}  // namespace xjitc::stablehlo
