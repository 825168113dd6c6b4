// Places never change what a program does, and the order in which modules list their transfers
// never makes a group hang. Both are checked on random programs, in exact arithmetic.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/execution.h"
#include "compiler/compile.h"
#include "frontend/text_parser.h"
#include "ir/analysis/verifier.h"
#include "ir/hlo/printer.h"
#include "passes/placement/interpret_group.h"

namespace xjitc {
namespace {

using absl::StrCat;
using absl::StrFormat;

// Nests loops, branches and calls over triples of s32[4], and asks for places at random. Each
// request is written between `/*[*/` and `/*]*/`.
class PlacedProgram {
 public:
  explicit PlacedProgram(int seed) : random_(seed) {
    std::string lines;
    for (int i = 0; i < 3; ++i) lines += StrFormat("p%d = s32[4] parameter(%d)\n", i, i);
    lines += Body(/*depth=*/0);
    text_ = StrCat("HloModule m\n", text_, "ENTRY main {\n", lines, "ROOT r = tuple(a, b, c)\n}\n");
  }

  const std::string& text() const { return text_; }
  std::string WithoutRequests() const {
    return absl::StrReplaceAll(text_, {{"/*[*/", "/*"}, {"/*]*/", "*/"}});
  }

 private:
  static constexpr char kState[] = "(s32[4], s32[4], s32[4], s32[])";

  int Below(int count) { return static_cast<int>(random_() % count); }

  std::string Request() {
    constexpr const char* kRequests[] = {
        ", frontend_attributes={_xla_compute_type=\"host\"}", ", sharding={maximal device=0}",
        ", sharding={maximal device=1}", ", sharding={maximal device=2}"};
    return Below(4) == 0 ? StrCat("/*[*/", kRequests[Below(4)], "/*]*/\n") : "\n";
  }

  std::string Computation(const std::string& lines) {
    std::string name = StrCat("f", count_++);
    text_ += StrCat(name, " {\nstate = ", kState, " parameter(0)\n",
                    "n = get-tuple-element(state), index=3\n");
    for (int i = 0; i < 3; ++i)
      text_ += StrFormat("p%d = get-tuple-element(state), index=%d\n", i, i);
    text_ += lines + "}\n";
    return name;
  }

  std::string Step(int depth) {
    std::string lines = Body(depth + 1);
    lines += "m = add(n, s32[] constant(1))" + Request();
    return Computation(lines + "ROOT r = tuple(a, b, c, m)\n");
  }

  // Defines `name` as the low bits of an element of `x`.
  static std::string LowBits(const std::string& name, const std::string& x, int mask) {
    return StrFormat("%s.0 = slice(%s), slice={[1:2]}\n", name, x) +
           StrFormat("%s = and(s32[] reshape(%s.0), s32[] constant(%d))\n", name, name, mask);
  }

  std::string Structure(int depth, const std::string& state, const std::string& bit) {
    if (Below(3) == 0) return StrFormat("call(%s), to_apply=%s", state, Step(depth));
    if (Below(2) == 0) {
      std::string first = Step(depth);
      return StrFormat("conditional(%s, %s, %s), branch_computations={%s, %s}", bit, state, state,
                       first, Step(depth));
    }
    std::string limit = Below(2) == 0 ? LowBits("limit", "p0", 3)
                                      : StrFormat("limit = s32[] constant(%d)\n", Below(4));
    std::string more = Computation(limit + "ROOT r = compare(n, limit), direction=LT" + Request());
    return StrFormat("while(%s), condition=%s, body=%s", state, more, Step(depth));
  }

  // Defines a, b and c from p0, p1 and p2.
  std::string Body(int depth) {
    std::vector<std::string> values = {"p0", "p1", "p2"};
    auto any = [&] { return values[Below(static_cast<int>(values.size()))]; };
    std::string lines;
    for (int left = 2 + Below(5); left > 0; --left) {
      std::string name = StrCat("v", count_++);
      std::vector<std::string> x = {any(), any(), any()};
      int kind = Below(depth < 3 ? 8 : 6);
      if (kind == 0) {
        lines += StrFormat("%s = outfeed(%s, after-all()), outfeed_shape=s32[4]", name, x[0]) +
                 Request();
        continue;
      }
      if (kind >= 6) {
        std::string state = StrFormat("tuple(%s, s32[] constant(0))", absl::StrJoin(x, ", "));
        lines += LowBits(name + ".bit", x[0], 1);
        lines += StrCat(name, " = ", Structure(depth, state, name + ".bit"));
        lines += Request();
        for (int i = 0; i < 3; ++i) {
          values.push_back(StrCat(name, ".", i));
          lines += StrFormat("%s = get-tuple-element(%s), index=%d\n", values.back(), name, i);
        }
        continue;
      }
      const std::string ops[] = {
          StrFormat("constant({1, 2, 3, %d})", left),
          StrFormat("reverse(%s), dimensions={0}", x[0]), StrFormat("add(%s, %s)", x[0], x[1]),
          StrFormat("subtract(%s, %s)", x[0], x[1]), StrFormat("xor(%s, %s)", x[0], x[1])};
      lines += StrCat(name, " = s32[4] ", ops[kind - 1], Request());
      values.push_back(name);
    }
    lines += StrFormat("a = copy(%s)\n", values.back());
    lines += StrFormat("b = copy(%s)\n", any());
    return lines + StrFormat("c = copy(%s)\n", Below(2) == 0 ? "p2" : any());
  }

  std::mt19937 random_;
  std::string text_;
  int count_ = 0;
};

PlacedGroup PlaceText(const std::string& text) {
  absl::StatusOr<ModuleGroup> group = ParseText({"test.hlo", text});
  if (!group.ok()) Bug("%s", group.status().message());
  absl::StatusOr<PlacedGroup> placed = PlaceGroup(*std::move(group), {});
  if (!placed.ok()) Bug("%s", placed.status().message());
  for (const Module& module : placed->group.modules) EXPECT_EQ(Verify(module), absl::OkStatus());
  return *std::move(placed);
}

std::vector<Literal> Arguments() {
  Shape shape = Shape::Array(kS32, {4});
  return {Literal::FromVector<int32_t>(shape, {3, 14, 15, 92}),
          Literal::FromVector<int32_t>(shape, {6, 535, 89, 79}),
          Literal::FromVector<int32_t>(shape, {32, 3, 846, 264})};
}

struct Behaviour {
  std::vector<Literal> results;
  std::vector<Literal> outfed;
  bool operator==(const Behaviour&) const = default;
};

Behaviour Observe(const PlacedGroup& placed, const std::vector<Literal>& arguments) {
  Behaviour seen;
  auto record = [&](const OutsideCall& call) {
    seen.outfed.push_back(call.operands[0]);
    return std::vector<Literal>{};
  };
  absl::StatusOr<std::vector<Literal>> results = InterpretGroup(placed, arguments, record);
  EXPECT_EQ(results.status(), absl::OkStatus());
  seen.results = results.value_or(seen.results);
  return seen;
}

// More with --gtest_repeat and --gtest_shuffle, which change the seed.
int FirstSeed() {
  return GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * 1000 : 0;
}

TEST(Partitioning, KeepsResultsAndTheOrderOfEffects) {
  int with_companions = 0;
  for (int seed = FirstSeed(); seed < FirstSeed() + 40; ++seed) {
    PlacedProgram program(seed);
    SCOPED_TRACE(program.text());
    Behaviour wanted = Observe(PlaceText(program.WithoutRequests()), Arguments());
    PlacedGroup placed = PlaceText(program.text());
    with_companions += !placed.plan.companions.empty();
    ASSERT_EQ(Observe(placed, Arguments()), wanted);
    PlacedGroup again = PlaceText(ToText(placed.group));
    ASSERT_EQ(again.plan.companions.size(), placed.plan.companions.size());
    ASSERT_EQ(Observe(again, Arguments()), wanted);
  }
  EXPECT_GE(with_companions, 10);
}

TEST(Partitioning, KeepsTheResultsOfCompiledCode) {
  for (int seed = FirstSeed(); seed < FirstSeed() + 8; ++seed) {
    PlacedProgram program(seed);
    SCOPED_TRACE(program.text());
    absl::StatusOr<Compilation> compiled =
        Compile({{"placed.hlo", program.text()}}, {.verify_passes = true});
    ASSERT_EQ(compiled.status(), absl::OkStatus());
    Execution run =
        Execution::Create(compiled->artifact, compiled->plan, Arguments(), Printing::kOff).value();
    ASSERT_EQ(run.Run(), absl::OkStatus());
    ASSERT_EQ(run.Results(), Observe(PlaceText(program.WithoutRequests()), Arguments()).results);
  }
}

// Each value is sent to a random module, which doubles it and adds one of its own. A module lists
// all its recvs first, in a random order.
TEST(Scheduling, FindsAnOrderWheneverThereIsOne) {
  constexpr int kModules = 4;
  for (int seed = FirstSeed(); seed < FirstSeed() + 30; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::string> recvs[kModules];
    std::string rest[kModules];
    std::string last[kModules] = {"x", "x", "x", "x"};
    int64_t values[kModules] = {0, 1, 2, 3};
    for (int id = 1; id <= 12; ++id) {
      int from = static_cast<int>(random() % kModules);
      int to = static_cast<int>(random() % kModules);
      rest[from] += StrFormat("s%d = send(%s, start), channel_id=%d\nsent%d = send-done(s%d)\n", id,
                              last[from], id, id, id);
      recvs[to].push_back(
          StrFormat("r%d = (s32[], u32[], token[]) recv(start), channel_id=%d\n"
                    "g%d = get-tuple-element(recv-done(r%d)), index=0\n",
                    id, id, id, id));
      rest[to] += StrFormat("v%d = add(add(g%d, g%d), %s)\n", id, id, id, last[to]);
      last[to] = StrCat("v", id);
      values[to] += 2 * values[from];
    }
    std::string text = "HloModuleGroup g\n";
    std::vector<Literal> wanted;
    for (int i = 0; i < kModules; ++i) {
      std::ranges::shuffle(recvs[i], random);
      text += StrFormat(
          "HloModule m%d\nENTRY main {\nx = s32[] constant(%d)\nstart = after-all()\n"
          "%s%sROOT y = copy(%s)\n}\n",
          i, i, absl::StrJoin(recvs[i], ""), rest[i], last[i]);
      wanted.push_back(Literal::FromInteger(kS32, values[i]));
    }
    SCOPED_TRACE(text);
    ASSERT_EQ(Observe(PlaceText(text), {}).results, wanted);
  }
}

}  // namespace
}  // namespace xjitc
