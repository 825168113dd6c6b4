// The verifiers of kernels and programs accept what the compiler makes, and refuse it once damaged.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "compiler/stages.h"
#include "ir/program/verify_program.h"

namespace xjitc {
namespace {

using testing::HasSubstr;

constexpr char kSums[] = R"(
  sum { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = add(a, b) }
  ENTRY main {
    x = f32[4,100000] parameter(0)
    zero = f32[] constant(0)
    ROOT y = f32[4] reduce(x, zero), dimensions={1}, to_apply=sum
  })";

constexpr char kProducts[] = R"(
  ENTRY main {
    x = f32[40,40] parameter(0)
    a = f32[40,40] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    b = f32[40,40] dot(a, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    ROOT c = f32[40,40] dot(b, a), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  })";

// What the verifier says once `damage` has changed the program's one module.
std::string Complaint(const char* text, const std::function<void(PlacedModule&)>& damage,
                      DeviceKind device = DeviceKind::kCpu) {
  CompileOptions options{.config = {.device_kind = device}};
  std::vector<PlacedGroup> placed =
      PlaceEntries(ReadEntries({{"", {{"test.hlo", text}}}}, options).value(), options).value();
  Program program = BuildProgram(std::move(placed), options).value();
  EXPECT_EQ(Verify(program), absl::OkStatus());
  damage(program.entries[0].versions[0].modules[0]);
  return std::string(Verify(program).message());
}

Nest& NestOf(PlacedModule& module) { return std::get<Nest>(module.kernels[0].body.work); }

template <typename Kind>
Kind& ScheduleOf(PlacedModule& module) {
  return std::get<Kind>(
      std::get<NestSchedule>(std::get<CpuSchedule>(module.kernels[0].schedule).work));
}

TEST(KernelVerifier, RefusesADamagedBody) {
  auto reads_too_far = [](PlacedModule& module) {
    Nest& nest = NestOf(module);
    Node& load = nest.nodes[nest.NodesOfKind(Node::Kind::kLoad)[0].index];
    load.index = load.index + 1;
  };
  EXPECT_THAT(Complaint(kSums, reads_too_far), HasSubstr("MayStayWithin(load.index"));
  EXPECT_THAT(Complaint(kSums, [](PlacedModule& m) { NestOf(m).stores[0].address = 4; }),
              HasSubstr("MayStayWithin(store.address"));
  EXPECT_THAT(Complaint(kSums, [](PlacedModule& m) { std::ranges::reverse(NestOf(m).order); }),
              HasSubstr("IsDefined"));
}

TEST(KernelVerifier, RefusesACpuScheduleThatDoesNotSuitTheBody) {
  auto loops = [](PlacedModule& module) -> Loops& {
    return ScheduleOf<std::vector<Loops>>(module)[0];
  };
  EXPECT_THAT(Complaint(kSums, [&](PlacedModule& m) { loops(m).order.lanes = 3; }),
              HasSubstr("IsPowerOfTwo(order.lanes)"));
  EXPECT_THAT(Complaint(kSums, [&](PlacedModule& m) { loops(m).cells = loops(m).parts->terms; }),
              HasSubstr("Axis{cut.extent, kind}"));
  EXPECT_THAT(
      Complaint(kProducts, [](PlacedModule& m) { ++ScheduleOf<TiledProduct>(m).blocks.items; }),
      HasSubstr("Covers(product.blocks"));
  EXPECT_THAT(Complaint(kSums,
                        [](PlacedModule& m) {
                          m.kernels[0].schedule = CpuSchedule{.work = FftSchedule()};
                        }),
              HasSubstr("another kind of body"));
}

TEST(KernelVerifier, RefusesAGpuScheduleThatLeavesWorkOut) {
  auto schedule = [](PlacedModule& module) -> gpu::Schedule& {
    return std::get<gpu::Schedule>(module.kernels[0].schedule);
  };
  EXPECT_THAT(
      Complaint(
          kSums, [&](PlacedModule& m) { --schedule(m).grids[0].block_count; }, DeviceKind::kGpu),
      HasSubstr("blocks =="));
  EXPECT_THAT(
      Complaint(
          kSums, [&](PlacedModule& m) { schedule(m).temporaries.clear(); }, DeviceKind::kGpu),
      HasSubstr("HasTemporary"));
}

TEST(ProgramVerifier, RefusesBuffersThatDoNotSuitTheirSteps) {
  auto overlap = [](PlacedModule& module) {
    for (Buffer& buffer : module.plan.buffers) {
      if (buffer.kind == Buffer::Kind::kArena) buffer.number = 0;
    }
  };
  EXPECT_THAT(Complaint(kProducts, overlap), HasSubstr("step `b` is not valid"));
  EXPECT_THAT(Complaint(kProducts, [](PlacedModule& m) { m.plan.arena_bytes = 64; }),
              HasSubstr("arena_bytes"));
  auto drop_operands = [](PlacedModule& m) {
    ForEachStep(m.plan.steps, [](Step& step, int) { step.operands.clear(); });
  };
  EXPECT_THAT(Complaint(kSums, drop_operands), HasSubstr("Hold(step.operands"));
}

}  // namespace
}  // namespace xjitc
