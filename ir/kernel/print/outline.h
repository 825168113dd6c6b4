// Indented lines of text, and the pieces that bodies and schedules both print.

#pragma once

#include <set>
#include <string>

#include "absl/functional/function_ref.h"
#include "ir/kernel/lines.h"
#include "ir/kernel/nest.h"

namespace xjitc {

class Outline {
 public:
  template <typename... Args>
  void Line(const absl::FormatSpec<Args...>& format, const Args&... args) {
    text_.append(2 * depth_, ' ');
    text_ += absl::StrFormat(format, args...) + "\n";
  }

  // Adds to the last line.
  template <typename... Args>
  void More(const absl::FormatSpec<Args...>& format, const Args&... args) {
    text_.insert(text_.size() - 1, absl::StrFormat(format, args...));
  }

  void Indented(absl::FunctionRef<void()> print) {
    ++depth_;
    print();
    --depth_;
  }

  // Adds the lines of `part`, and remembers them.
  void Add(const Outline& part);
  bool Has(const Outline& part) const { return parts_.contains(part.text_); }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  size_t depth_ = 0;
  std::set<std::string> parts_;
};

// Axes are i0, i1 and so on, and nodes %0, %1 in the nest's order.
std::string NodeText(const Nest& nest, NodeId id);
std::string NodesText(const Nest& nest, const std::vector<NodeId>& ids);
std::string AxesText(const std::vector<int>& axes);
std::string IndexText(const Nest& nest, const IndexExpr& index);
std::string LinesText(const Lines& lines);
void PrintNest(const Nest& nest, Outline& out);
// For a schedule, whose nest is often the body's own.
void PrintNestIfNew(const Nest& nest, Outline& out);

}  // namespace xjitc
