// Joins lambdas into one visitor, with a case for each alternative of a variant.

#pragma once

#include <variant>

namespace xjitc {

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

template <typename Variant, typename... Cases>
decltype(auto) Switch(Variant&& variant, Cases... cases) {
  return std::visit(Overloaded<Cases...>{cases...}, std::forward<Variant>(variant));
}

}  // namespace xjitc
