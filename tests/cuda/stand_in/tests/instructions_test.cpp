#include "tests/cuda/stand_in/tests/fixture.h"

namespace stand_in {
namespace {

struct Example {
  const char* code;
  uint64_t expected;
};

class Instructions : public StandIn {
 protected:
  /// Each example leaves its result in %q1, and may use the 32 bytes at %q0.
  void check_64(std::initializer_list<Example> examples, const std::string& finish = "") {
    for (const Example& example : examples) {
      const CUdeviceptr data = allocate(32);
      EXPECT_OK(launch(load(module_with(example.code + finish + "st.global.u64 [%q0], %q1;")), data));
      EXPECT_EQ(download<uint64_t>(data, 1)[0], example.expected) << example.code;
    }
  }
  /// The result is in %r1.
  void check_32(std::initializer_list<Example> examples) { check_64(examples, "cvt.u64.u32 %q1, %r1;"); }
  /// The result is in %p1.
  void check_predicates(std::initializer_list<Example> examples) {
    check_64(examples, "selp.u64 %q1, 1, 0, %p1;");
  }
};

TEST_F(Instructions, IntegersWrapAtTheirWidth) {
  check_32({
      {"add.s32 %r1, 0x7fffffff, 1;", 0x80000000},
      {"sub.u32 %r1, 1, 2;", 0xffffffff},
      {"mul.lo.u16 %h1, 65535, 65535; cvt.u32.u16 %r1, %h1;", 1},
      {"mul.hi.u32 %r1, 0xffffffff, 0xffffffff;", 0xfffffffe},
      {"mul.hi.s32 %r1, -2, 3;", 0xffffffff},
      {"mad.lo.s32 %r1, -3, 4, 20;", 8},
      {"abs.s32 %r1, 0x80000000;", 0x80000000},
      {"neg.s32 %r1, 5;", 0xfffffffb},
      {"min.s32 %r1, -1, 1;", 0xffffffff},
      {"min.u32 %r1, -1, 1;", 1},
      {"max.s32 %r1, -1, 010;", 8},
  });
  check_64({
      {"mul.wide.s32 %q1, -2, 0x7fffffff;", 0xffffffff00000002},
      {"mad.wide.u32 %q1, 0xffffffff, 2, 0x100000000;", 0x2fffffffe},
      {"mul.hi.u64 %q1, -1, 16;", 15},
      {"mul.hi.s64 %q1, -1, 16;", ~0ull},
  });
}

TEST_F(Instructions, DivisionTruncatesAndNeverTraps) {
  check_32({
      {"div.s32 %r1, -7, 2;", 0xfffffffd},
      {"rem.s32 %r1, -7, 2;", 0xffffffff},
      {"div.u32 %r1, 7, 0xffffffff;", 0},
      {"div.s32 %r1, 0x80000000, -1;", 0x80000000},
      {"rem.s32 %r1, 0x80000000, -1;", 0},
      {"div.u32 %r1, 7, 0;", poison_word},
  });
}

TEST_F(Instructions, ShiftsClampTheirAmount) {
  check_32({
      {"shl.b32 %r1, 1, 31;", 0x80000000},
      {"shl.b32 %r1, 1, 32;", 0},
      {"shr.u32 %r1, -1, 33;", 0},
      {"shr.b32 %r1, -1, 28;", 15},
      {"shr.s32 %r1, -8, 1;", 0xfffffffc},
      {"shr.s32 %r1, -8, 999;", 0xffffffff},
      {"not.b32 %r1, 1; and.b32 %r1, %r1, 15; or.b32 %r1, %r1, 32; xor.b32 %r1, %r1, 2;", 44},
  });
}

TEST_F(Instructions, FloatsRoundOnceAndKeepSubnormals) {
  check_32({
      {"add.rn.f32 %r1, 0f00000001, 0f00000001;", 2},
      {"sub.rn.f32 %r1, 0f3F800000, 0f40000000;", 0xbf800000},
      {"mul.rn.f32 %r1, 0f3F800001, 0f3F800001;", 0x3f800002},
      {"fma.rn.f32 %r1, 0f3F800001, 0f3F800001, 0fBF800002;", 0x28800000},
      {"div.rn.f32 %r1, 0f3F800000, 0f40400000;", 0x3eaaaaab},
      {"sqrt.rn.f32 %r1, 0f40000000;", 0x3fb504f3},
      {"sqrt.rn.f32 %r1, 0fBF800000;", 0x7fffffff},
      {"neg.f32 %r1, 0f00000000;", 0x80000000},
      {"copysign.f32 %r1, 0f80000000, 0f3F800000;", 0xbf800000},
      {"min.f32 %r1, 0f7FC00000, 0f3F800000;", 0x3f800000},
      {"max.f32 %r1, 0f3F800000, 0f7FC00000;", 0x3f800000},
      {"min.f32 %r1, 0f00000000, 0f80000000;", 0x80000000},
      {"max.f32 %r1, 0f80000000, 0f00000000;", 0},
      {"mov.f32 %f1, 0fFFC00123; selp.f32 %r1, %f1, %f1, 1;", 0xffc00123},
  });
  check_64({
      {"div.rn.f64 %q1, 0d3FF0000000000000, 0d4008000000000000;", 0x3fd5555555555555},
      {"abs.f64 %q1, 0d8000000000000001;", 1},
  });
}

TEST_F(Instructions, ComparisonsKnowSignsAndNaNs) {
  check_predicates({
      {"setp.lt.s32 %p1, -1, 0;", 1},
      {"setp.lt.u32 %p1, -1, 0;", 0},
      {"setp.hs.u64 %p1, -1, 0;", 1},
      {"setp.ne.f32 %p1, 0f7FC00000, 0f00000000;", 0},
      {"setp.neu.f32 %p1, 0f7FC00000, 0f00000000;", 1},
      {"setp.equ.f32 %p1, 0f7FC00000, 0f00000000;", 1},
      {"setp.ge.f32 %p1, 0f7FC00000, 0f00000000;", 0},
      {"setp.geu.f32 %p1, 0f7FC00000, 0f00000000;", 1},
      {"setp.ltu.f32 %p1, 0f80000000, 0f00000000;", 0},
      {"setp.leu.f32 %p1, 0f80000000, 0f00000000;", 1},
      {"setp.nan.f32 %p1, 0f00000000, 0f7FC00000;", 1},
      {"setp.num.f32 %p1, 0f00000000, 0f7FC00000;", 0},
      {"mov.pred %p0, 0; not.pred %p2, %p0; and.pred %p1, %p2, !%p0;", 1},
      {"mov.pred %p0, 1; xor.pred %p1, %p0, %p0;", 0},
  });
}

TEST_F(Instructions, FloatsConvertToIntegersWithSaturation) {
  check_32({
      {"cvt.rni.s32.f32 %r1, 0f40200000;", 2},
      {"cvt.rzi.s32.f32 %r1, 0fC0200000;", 0xfffffffe},
      {"cvt.rmi.s32.f32 %r1, 0fC0200000;", 0xfffffffd},
      {"cvt.rpi.s32.f32 %r1, 0f40200000;", 3},
      {"cvt.rzi.s32.f32 %r1, 0f7F800000;", 0x7fffffff},
      {"cvt.rzi.u32.f32 %r1, 0fC0200000;", 0},
      {"cvt.rzi.s8.f32 %r1, 0fC4000000;", 0xffffff80},
      {"cvt.rzi.s32.f32 %r1, 0f7FC00000;", 0},
      {"cvt.rzi.s32.f64 %r1, 0d7FF8000000000000;", 0x80000000},
      {"cvt.rpi.f32.f32 %r1, 0fBF000000;", 0x80000000},
  });
  check_64({
      {"cvt.rzi.s64.f32 %q1, 0f7FC00000;", 0x8000000000000000},
      {"cvt.rzi.s64.f32 %q1, 0f5F000000;", 0x7fffffffffffffff},
      {"cvt.rzi.u64.f32 %q1, 0f5F000000;", 0x8000000000000000},
  });
}

TEST_F(Instructions, OtherConversionsChopExtendOrRound) {
  check_32({
      {"cvt.s8.u32 %r1, 0x180;", 0xffffff80},
      {"mov.b32 %r2, 0x1ff; cvt.s32.u8 %r1, %r2;", 255},
      {"mov.b32 %r2, 0x1ff; cvt.u16.s8 %r1, %r2;", 0xffff},
      {"cvt.rn.f32.u64 %r1, 0x1000001000000001;", 0x5d800001},
      {"cvt.rn.f32.f64 %r1, 0d3FF0000010000000;", 0x3f800000},
      {"cvt.rn.f16.f32 %r1, 0f477FE000;", 0x7bff},
      {"cvt.rn.f16.f32 %r1, 0f477FF000;", 0x7c00},
      {"cvt.rn.f16.f32 %r1, 0fB3000000;", 0x8000},
      {"cvt.rn.f16.f32 %r1, 0f33000001;", 1},
      {"cvt.rn.f16.f64 %r1, 0d3FF0020000000001;", 0x3c01},
      {"mov.b16 %h1, 0x8001; cvt.f32.f16 %r1, %h1;", 0xb3800000},
      {"mov.b16 %h1, 0x3c01; cvt.f32.f16 %r1, %h1;", 0x3f802000},
  });
  check_64({{"cvt.u64.s32 %q1, -1;", ~0ull}, {"cvt.s64.u32 %q1, -1;", 0xffffffff}});
}

TEST_F(Instructions, MovPacksTheLowPartFirst) {
  check_64({{"neg.s32 %r1, 1; mov.b64 %q1, {%r1, 2};", 0x2ffffffff}});
  check_32({
      {"mov.b64 %q2, 0x500000007; mov.b64 {_, %r1}, %q2;", 5},
      {"mov.b64 %q2, 0x4000300020001; mov.b64 {%h0, %h1, %h2, %h3}, %q2; mov.b32 %r1, {%h3, %h1};", 0x20004},
  });
}

TEST_F(Instructions, LoadsExtendAndStoresChop) {
  check_64({
      {"st.global.u8 [%q0+9], 0x80; ld.global.s8 %q1, [%q0+9];", 0xffffffffffffff80},
      {"mov.b32 %r1, -1; st.global.u16 [%q0], %r1; ld.volatile.global.u32 %q1, [%q0];", 0x7ff5ffff},
      {"st.global.v4.u32 [%q0+16], {1, 2, 3, 4}; add.u64 %q2, %q0, 32; ld.global.u64 %q1, [%q2+-8];",
       0x400000003},
      {"st.global.v2.u64 [%q0], {5, 6}; ld.global.v2.u64 {_, %q1}, [%q0];", 6},
      {"ld.global.nc.u32 %q1, [%q0];", poison_word},
      {"mov.u32 %r1, tile; st.shared.u32 [%r1+8], 9; ld.shared.u32 %q1, [tile+8];", 9},
  });
}

TEST_F(Instructions, AtomicsGiveTheOldValue) {
  check_32({
      {"st.global.u32 [%q0], 5; atom.global.add.u32 %r1, [%q0], 2;", 5},
      {"st.global.u32 [%q0], 5; red.global.min.s32 [%q0], -1; atom.global.exch.b32 %r1, [%q0], 0;",
       0xffffffff},
      {"st.global.u32 [%q0], 5; red.global.max.u32 [%q0], 6; red.global.or.b32 [%q0], 8; ld.global.u32 %r1, "
       "[%q0];",
       14},
      {"st.global.u32 [%q0], 5; atom.global.cas.b32 %r1, [%q0], 5, 7; atom.global.cas.b32 %r1, [%q0], 5, 9; "
       "ld.global.u32 %r1, [%q0];",
       7},
      {"st.global.u32 [%q0], 1; red.global.add.f32 [%q0], 0f00000001; ld.global.u32 %r1, [%q0];", 0},
  });
  check_64(
      {{"st.global.u64 [%q0], 1; red.global.add.f64 [%q0], 0d0000000000000001; ld.global.u64 %q1, [%q0];",
        2}});
}

TEST_F(Instructions, GuardsAndBranchesSteer) {
  check_32({
      {"mov.pred %p0, 1; mov.b32 %r1, 1; @%p0 add.u32 %r1, %r1, 2; @!%p0 add.u32 %r1, %r1, 4; @!%p0 ret;", 3},
      {"mov.b32 %r1, 1; $loop: shl.b32 %r1, %r1, 1; setp.ge.u32 %p0, %r1, 100; @!%p0 bra $loop;", 128},
      {"mov.b32 %r1, 1; bra.uni past; mov.b32 %r1, 2; past:", 1},
  });
}

}  // namespace
}  // namespace stand_in
