// The pretty forms. Most are alike enough for one parser and a table of keywords, and those with
// regions have a function each. All give what the generic form would, except that attributes which
// the generic form nests in a struct may stand on their own.

#include "frontend/mlir/text_parser.h"

#include <algorithm>

#include "absl/strings/str_split.h"

namespace xjitc::mlir {
namespace {

// How an operation of the common form spells its attributes: `keyword=name` for one that follows a
// keyword, and `=name` for each that follows none, in their order.
struct Spellings {
  absl::string_view operation;
  absl::string_view attributes;
};

constexpr Spellings kSpellings[] = {
    {"func.call", "=callee"},
    {"sdy.reshard", "=sharding"},
    {"sdy.sharding_constraint", "=sharding"},
    {"stablehlo.broadcast", "sizes=broadcast_sizes"},
    {"stablehlo.broadcast_in_dim", "dims=broadcast_dimensions"},
    {"stablehlo.compare", "=comparison_direction =compare_type"},
    {"stablehlo.composite", "=name"},
    {"stablehlo.concatenate", "dim=dimension"},
    {"stablehlo.convolution",
     "stride=window_strides pad=padding lhs_dilate=lhs_dilation rhs_dilate=rhs_dilation "
     "reverse=window_reversal"},
    {"stablehlo.custom_call", "=call_target_name"},
    {"stablehlo.dot", "precision=precision_config"},
    {"stablehlo.dot_general", "precision=precision_config"},
    {"stablehlo.dynamic_broadcast_in_dim", "dims=broadcast_dimensions"},
    {"stablehlo.dynamic_iota", "dim=iota_dimension"},
    {"stablehlo.dynamic_slice", "sizes=slice_sizes"},
    {"stablehlo.einsum", "config=einsum_config"},
    {"stablehlo.fft", "type=fft_type length=fft_length"},
    {"stablehlo.get_dimension_size", "dim=dimension"},
    {"stablehlo.get_tuple_element", "=index"},
    {"stablehlo.iota", "dim=iota_dimension"},
    {"stablehlo.pad", "low=edge_padding_low high=edge_padding_high interior=interior_padding"},
    {"stablehlo.reverse", "dims=dimensions"},
    {"stablehlo.rng", "distribution=rng_distribution"},
    {"stablehlo.rng_bit_generator", "algorithm=rng_algorithm"},
    {"stablehlo.set_dimension_size", "dim=dimension"},
    {"stablehlo.transpose", "dims=permutation"},
    {"stablehlo.unary_einsum", "config=einsum_config"},
};

// Operands and attributes in any order, then a colon and the types.
class CommonForm {
 public:
  CommonForm(TextParser& parser, Statement& statement)
      : parser_(parser), in_(parser.in()), statement_(statement) {
    const auto* row =
        std::ranges::find(kSpellings, statement.operation.name, &Spellings::operation);
    if (row == std::end(kSpellings)) return;
    for (absl::string_view pair : absl::StrSplit(row->attributes, ' ', absl::SkipEmpty())) {
      spellings_.emplace_back(absl::StrSplit(pair, '='));
    }
  }

  void Parse() {
    while (in_.ok() && !in_.Accept(':')) {
      if (!in_.Accept(',')) ParseItem();
    }
    ParseTypes();
  }

 private:
  void ParseItem() {
    char first = in_.Peek();
    char second = in_.PeekSecond();
    if (first == '%') return parser_.Operand(statement_);
    if (first == '{') return parser_.OptionalAttributes(statement_);
    if (first == '(' && second == '{') return parser_.Bodies(statement_);
    if (first == '(') return in_.List('(', ')', [&] { ParseItem(); });
    if (first == '[' && second == '%')
      return in_.List('[', ']', [&] { parser_.Operand(statement_); });
    if (first == '[' && statement_.operation.name == "stablehlo.slice") return ParseSlice();
    if (second == '=' && !in_.PeekWord().empty()) return ParseAfter(in_.Key());
    absl::string_view name = TakeName("");
    if (name.empty()) return in_.FailExpected("an operand, an attribute or `:`");
    Set(name);
  }

  void Set(absl::string_view name) {
    statement_.Set(name, parser_.attributes().ValueWithoutType());
  }

  absl::string_view TakeName(absl::string_view keyword) {
    auto found = std::ranges::find(spellings_, keyword, &Spelling::first);
    if (found == spellings_.end()) return keyword;
    absl::string_view name = found->second;
    spellings_.erase(found);
    return name;
  }

  void ParseAfter(absl::string_view keyword) {
    if (keyword == "window") return in_.List('{', '}', [&] { ParseAfter(in_.Key()); });
    if (keyword == "dim_numbers") return ParseConvolutionLabels();
    if (keyword == "format") return ParseFloatFormat();
    if (keyword != "batching_dims" && keyword != "contracting_dims") return Set(TakeName(keyword));
    bool is_batch = keyword == "batching_dims";
    Set(is_batch ? "lhs_batching_dimensions" : "lhs_contracting_dimensions");
    in_.Expect('x');
    Set(is_batch ? "rhs_batching_dimensions" : "rhs_contracting_dimensions");
  }

  // `[0:4, 1:9:2]`
  void ParseSlice() {
    Dims starts;
    Dims limits;
    Dims strides;
    in_.List('[', ']', [&] {
      starts.push_back(in_.Integer());
      in_.Expect(':');
      limits.push_back(in_.Integer());
      strides.push_back(in_.Accept(':') ? in_.Integer() : 1);
    });
    statement_.Set("start_indices", parser_.pool().Integers(starts));
    statement_.Set("limit_indices", parser_.pool().Integers(limits));
    statement_.Set("strides", parser_.pool().Integers(strides));
  }

  // `[b, 0, f]x[0, i, o]->[b, 0, f]`
  void ParseConvolutionLabels() {
    Fields parts;
    for (absl::string_view before : {"", "x", "->"}) {
      in_.Expect(before);
      parts.push_back({"", parser_.attributes().Value()});
    }
    statement_.Set("dimension_numbers",
                   parser_.pool().Group("#stablehlo.conv", '<', std::move(parts)));
  }

  // `e5m2`
  void ParseFloatFormat() {
    in_.Expect('e');
    statement_.Set("exponent_bits", parser_.pool().Integer(in_.Integer()));
    in_.Expect('m');
    statement_.Set("mantissa_bits", parser_.pool().Integer(in_.Integer()));
  }

  // The results' types follow an arrow, or else are the last of the list.
  void ParseTypes() {
    if (in_.Peek() == '(') return parser_.FunctionType(statement_);
    std::vector<const Attribute*>& results = statement_.result_types;
    results = parser_.Types();
    if (!in_.Accept("->")) {
      bool gives_all = statement_.operation.name == "stablehlo.optimization_barrier";
      if (!gives_all) results = {results.back()};
      if (statement_.operation.name == "sdy.sharding_group") results.clear();
    } else if (in_.Accept('(')) {
      results = parser_.Types();
      in_.Expect(')');
    } else {
      results = parser_.Types();
    }
  }

  using Spelling = std::pair<absl::string_view, absl::string_view>;

  TextParser& parser_;
  Scanner& in_;
  Statement& statement_;
  std::vector<Spelling> spellings_;
};

void ParseAttributesAfterKeyword(TextParser& parser, Statement& statement) {
  if (parser.in().AcceptWord("attributes")) parser.OptionalAttributes(statement);
}

void ParseSymbol(TextParser& parser, Statement& statement) {
  statement.Set("sym_name",
                parser.pool().Text(Attribute::Kind::kString, parser.attributes().Symbol()));
}

void ParseKeyword(TextParser& parser, Statement& statement, absl::string_view keyword) {
  parser.in().ExpectWord(keyword);
  parser.in().Expect('=');
  statement.Set(keyword, parser.attributes().ValueWithoutType());
}

void ParseEnd(TextParser& parser, Statement& statement) {
  parser.OptionalAttributes(statement);
  parser.in().Expect(':');
  parser.FunctionType(statement);
}

// `@name attributes {...} { ... }`
void ParseModule(TextParser& parser, Statement& statement) {
  if (parser.in().Peek() == '@') ParseSymbol(parser, statement);
  ParseAttributesAfterKeyword(parser, statement);
  parser.Body(statement);
}

// `public @name(arguments) -> (results) attributes {...} { ... }`
void ParseFunction(TextParser& parser, Statement& statement) {
  Scanner& in = parser.in();
  auto set_attributes = [&](absl::string_view name, const std::vector<Argument>& arguments) {
    std::vector<const Attribute*> dictionaries;
    for (const Argument& argument : arguments) {
      dictionaries.push_back(argument.attributes != nullptr ? argument.attributes
                                                            : parser.pool().List({}));
    }
    statement.Set(name, parser.pool().List(dictionaries));
  };
  if (in.Peek() != '@')
    statement.Set("sym_visibility", parser.pool().Word(in.Name("a function's name")));
  ParseSymbol(parser, statement);
  std::vector<Argument> arguments = parser.Arguments();
  set_attributes("arg_attrs", arguments);
  if (in.Accept("->"))
    in.Peek() == '(' ? set_attributes("res_attrs", parser.Arguments()) : void(parser.Types());
  ParseAttributesAfterKeyword(parser, statement);
  if (in.Peek() == '{') parser.Body(statement, arguments);
}

// `%a, %b : types`
void ParseReturn(TextParser& parser, Statement& statement) {
  Scanner& in = parser.in();
  parser.OptionalAttributes(statement);
  for (bool has_more = in.Peek() == '%'; has_more; has_more = in.Accept(','))
    parser.Operand(statement);
  parser.OptionalAttributes(statement);
  if (in.Accept(':')) parser.Types();
}

// `{attributes} dense<...> : type`
void ParseConstant(TextParser& parser, Statement& statement) {
  parser.OptionalAttributes(statement);
  const Attribute* value = parser.attributes().Value();
  statement.Set("value", value);
  statement.result_types = {value};
}

void ParseBarrier(TextParser& parser, Statement& statement) {
  parser.OptionalAttributes(statement);
  parser.in().Peek() == '(' ? parser.Operands(statement) : CommonForm(parser, statement).Parse();
}

// `(%state = %x, ...) : types cond { ... } do { ... }`
void ParseWhile(TextParser& parser, Statement& statement) {
  Scanner& in = parser.in();
  std::vector<Argument> state;
  in.List('(', ')', [&] {
    state.push_back({in.Key()});
    parser.Operand(statement);
  });
  size_t start = in.offset();
  if (in.Accept(':')) statement.result_types = parser.Types();
  if (statement.result_types.size() != state.size()) {
    return in.FailAt(start, "this loop needs %d types", state.size());
  }
  for (size_t i = 0; i < state.size(); ++i) state[i].value.type = statement.result_types[i];
  ParseAttributesAfterKeyword(parser, statement);
  for (absl::string_view keyword : {"cond", "do"}) {
    in.ExpectWord(keyword);
    parser.Body(statement, state);
  }
}

// The region that `applies NAME` stands for.
Region Applying(absl::string_view name, const Operation& reduce, Document& document) {
  Value scalar = {document[reduce.operands.back()].type};
  Region region = {{document.Add(scalar), document.Add(scalar)}};
  ValueId result = document.Add(scalar);
  region.operations.push_back({.name = std::string(name),
                               .operands = region.arguments,
                               .results = {result},
                               .location = reduce.location});
  region.operations.push_back(
      {.name = "stablehlo.return", .operands = {result}, .location = reduce.location});
  return region;
}

// `(%x init: %zero), ... applies NAME across dimensions = [1] : type`, or in place of `applies`,
// `reducer(%a: type, %b: type) ... { ... }` at the end.
void ParseReduce(TextParser& parser, Statement& statement) {
  Scanner& in = parser.in();
  Statement initial;
  do {
    in.Expect('(');
    parser.Operand(statement);
    in.Expect("init");
    in.Expect(':');
    parser.Operand(initial);
    in.Expect(')');
  } while (in.Accept(','));
  Operation& reduce = statement.operation;
  reduce.operands = Join(reduce.operands, initial.operation.operands);
  absl::string_view applied = in.AcceptWord("applies") ? in.Name("an operation") : "";
  in.ExpectWord("across");
  ParseKeyword(parser, statement, "dimensions");
  ParseEnd(parser, statement);
  if (!in.ok()) return;
  if (!applied.empty())
    return reduce.regions.push_back(Applying(applied, reduce, parser.document()));
  in.ExpectWord("reducer");
  std::vector<Argument> firsts;
  std::vector<Argument> seconds;
  while (in.Peek() == '(') {
    size_t start = in.offset();
    std::vector<Argument> pair = parser.Arguments();
    if (pair.size() != 2) return in.FailAt(start, "a reducer takes its arguments in pairs");
    firsts.push_back(pair[0]);
    seconds.push_back(pair[1]);
  }
  parser.Body(statement, Join(firsts, seconds));
}

// `(inputs) inits (carries) dimension=0 attributes {...} { ... } : type`
void ParseScan(TextParser& parser, Statement& statement) {
  const std::vector<ValueId>& operands = statement.operation.operands;
  parser.Operands(statement);
  int64_t inputs = std::ssize(operands);
  parser.in().ExpectWord("inits");
  parser.Operands(statement);
  statement.Set("operandSegmentSizes",
                parser.pool().Integers({inputs, std::ssize(operands) - inputs}));
  ParseKeyword(parser, statement, "dimension");
  ParseAttributesAfterKeyword(parser, statement);
  parser.Body(statement);
  ParseEnd(parser, statement);
}

// `@name = <["axis"=2]> {attributes}`
void ParseMesh(TextParser& parser, Statement& statement) {
  ParseSymbol(parser, statement);
  parser.in().Expect('=');
  statement.Set("mesh", parser.attributes().Value());
  parser.OptionalAttributes(statement);
}

// `<"name">(operands) in_shardings=[...] ... (arguments) { ... } : type`
void ParseShardyComputation(TextParser& parser, Statement& statement) {
  Scanner& in = parser.in();
  if (in.Peek() == '<') statement.Set("name", parser.attributes().Value());
  parser.Operands(statement);
  while (!in.PeekWord().empty()) ParseKeyword(parser, statement, in.PeekWord());
  parser.Body(statement, parser.Arguments());
  ParseEnd(parser, statement);
}

struct OwnForm {
  absl::string_view operation;
  void (*parse)(TextParser& parser, Statement& statement);
};

constexpr OwnForm kOwnForms[] = {
    {"builtin.module", ParseModule},
    {"chlo.constant", ParseConstant},
    {"chlo.scan", ParseScan},
    {"func.func", ParseFunction},
    {"func.return", ParseReturn},
    {"sdy.constant", ParseConstant},
    {"sdy.manual_computation", ParseShardyComputation},
    {"sdy.mesh", ParseMesh},
    {"sdy.named_computation", ParseShardyComputation},
    {"sdy.return", ParseReturn},
    {"stablehlo.constant", ParseConstant},
    {"stablehlo.optimization_barrier", ParseBarrier},
    {"stablehlo.reduce", ParseReduce},
    {"stablehlo.return", ParseReturn},
    {"stablehlo.while", ParseWhile},
};

}  // namespace

void ParsePrettyForm(TextParser& parser, Statement& statement) {
  const std::string& name = statement.operation.name;
  const auto* own = std::ranges::find(kOwnForms, name, &OwnForm::operation);
  if (own != std::end(kOwnForms)) return own->parse(parser, statement);
  absl::string_view dialect = absl::string_view(name).substr(0, name.find('.'));
  if (dialect != "stablehlo" && dialect != "chlo" && dialect != "sdy" && dialect != "func" &&
      dialect != "mhlo") {
    parser.in().FailAt(statement.operation.location.offset,
                       "`%s` is no operation of StableHLO, CHLO or Shardy", name);
  }
  CommonForm(parser, statement).Parse();
}

}  // namespace xjitc::mlir
