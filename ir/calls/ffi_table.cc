#include "ir/calls/ffi_table.h"

#include <algorithm>
#include <cstring>

#include "ir/hlo/aliases.h"
#include "ir/mlir/parse_attribute.h"
#include "ir/support/limits.h"
#include "runtime_stub/ffi/layouts.h"

namespace xjitc {
namespace {

using mlir::Attribute;
namespace ffi = xjitc_v2::ffi;

constexpr int64_t kTypeNumbers[] = {
#define XJITC_TYPE(name, spelling, kind, bits, number) number,
#include "ir/hlo/element_types.def"
#undef XJITC_TYPE
};

void AppendBytes(std::span<const std::byte> bytes, Dims& table) {
  table.push_back(std::ssize(bytes));
  size_t start = table.size();
  table.resize(start + bytes.size() / sizeof(int64_t) + 1);
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(&table[start]));
}

bool AppendNumbers(const Attribute& attribute, Dims& table) {
  if (attribute.Is(Attribute::Kind::kType) || !attribute.shape ||
      attribute.shape->size_bytes() > kMaxFilledBytes)
    return false;
  const Shape& shape = *attribute.shape;
  table.insert(table.end(), {attribute.Is(Attribute::Kind::kNumber) ? ffi::kScalar : ffi::kArray,
                             kTypeNumbers[static_cast<int>(shape.type)], shape.element_count()});
  std::span<const std::byte> stored = attribute.value.bytes();  // Perhaps one element for all.
  std::vector<std::byte> bytes;
  while (std::ssize(bytes) < shape.size_bytes())
    bytes.insert(bytes.end(), stored.begin(), stored.end());
  AppendBytes(bytes, table);
  return true;
}

bool AppendDictionary(const Attribute& dictionary, Dims& table) {
  if (dictionary.bracket != '{') return false;
  mlir::Fields fields = dictionary.fields;
  std::ranges::stable_sort(fields, {}, &mlir::Field::key);
  table[0] += std::ssize(fields);
  table.push_back(std::ssize(fields));
  for (const auto& [name, value] : fields) {
    AppendBytes(std::as_bytes(std::span(name)), table);
    if (value->Is(Attribute::Kind::kString)) {
      table.push_back(ffi::kString);
      AppendBytes(std::as_bytes(std::span(value->text)), table);
    } else if (value->Is(Attribute::Kind::kGroup)) {
      table.push_back(ffi::kDictionary);
      if (!AppendDictionary(*value, table)) return false;
    } else if (!AppendNumbers(*value, table)) {
      return false;
    }
  }
  return true;
}

}  // namespace

Dims FfiTable(const Instruction& call, const Shape& operands) {
  std::vector<Overwrite> aliases = AliasedArrays(call, operands);
  Dims table = {0, std::ssize(aliases)};
  for (auto [result, operand] : aliases) table.insert(table.end(), {result, operand});
  mlir::Pool pool;
  const Attribute* config =
      mlir::ParseAttribute(call.backend_config.empty() ? "{}" : call.backend_config, pool);
  return config != nullptr && AppendDictionary(*config, table) ? table : Dims{-1};
}

}  // namespace xjitc
