#include "tests/cuda/stand_in/tests/fixture.h"

namespace stand_in {
namespace {

using Kernels = StandIn;

TEST_F(Kernels, EveryThreadOfAThreeDimensionalGridRunsOnce) {
  std::string body = "mov.u32 %r1, 0;";
  for (const std::string axis : {"ctaid.z", "ctaid.y", "ctaid.x", "tid.z", "tid.y", "tid.x"}) {
    body += "mov.u32 %r2, %n" + axis + "; mov.u32 %r3, %" + axis + "; mad.lo.u32 %r1, %r1, %r2, %r3;";
  }
  body += "mad.wide.u32 %q1, %r1, 4, %q0; red.global.add.u32 [%q1], 1;";
  CUdeviceptr counts = upload(std::vector<uint32_t>(720));
  void* parameters[] = {&counts};
  EXPECT_OK(cuLaunchKernel(load(module_with(body)), 2, 3, 4, 5, 3, 2, 0, nullptr, parameters, nullptr));
  EXPECT_EQ(download(counts, 720), std::vector<uint32_t>(720, 1));
}

TEST_F(Kernels, ParametersComeByNameOrThroughARegister) {
  const CUfunction kernel = load(R"(.version 6.3
    .target sm_52
    .address_size 64
    .visible .entry k(.param .u8 index, .param .align 8 .b8 block[16]) {
      .reg .b64 %at, %out;
      .reg .b32 %value;
      .reg .b64 %table;
      ld.param.u8 %at, [index];
      mov.b64 %table, block;
      mad.lo.u64 %at, %at, 4, %table;
      ld.param.u32 %value, [%at];
      ld.param.u64 %out, [block+8];
      st.global.u32 [%out], %value;
    })");
  struct {
    uint32_t table[2];
    CUdeviceptr out;
  } block{{10, 11}, allocate(4)};
  uint8_t index = 1;
  void* parameters[] = {&index, &block};
  EXPECT_OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr));
  index = 4;
  EXPECT_THAT(download(block.out, 1), ElementsAre(11));
  EXPECT_OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

const std::string write_own_cell =
    "mov.u32 %r2, tile; mad.lo.u32 %r3, %r0, 4, %r2; st.shared.u32 [%r3], %r0;\n";
const std::string read_mirrored_cell =
    "xor.b32 %r3, %r0, 127; mad.lo.u32 %r3, %r3, 4, %r2; ld.shared.u32 %r1, [%r3];\n";

TEST_F(Kernels, ABarrierPublishesSharedMemory) {
  const std::vector<uint32_t> results = results_of(write_own_cell + "bar.sync 0;" + read_mirrored_cell, 128);
  for (uint32_t thread = 0; thread < 128; ++thread) EXPECT_EQ(results[thread], 127 - thread);
}

TEST_F(Kernels, AMissingBarrierIsARace) {
  expect_fault(write_own_cell + read_mirrored_cell, 0, 128, CUDA_ERROR_LAUNCH_FAILED, "a race");
  expect_fault(write_own_cell + "bar.sync 0;" + read_mirrored_cell + write_own_cell, 0, 128,
               CUDA_ERROR_LAUNCH_FAILED, "a race");
  expect_fault("st.shared.u32 [tile], %r0;", 0, 2, CUDA_ERROR_LAUNCH_FAILED, "a race");
  EXPECT_THAT(results_of("st.shared.u32 [tile], 1; bar.sync 0; ld.shared.u32 %r1, [tile];", 2),
              ElementsAre(1, 1));
}

TEST_F(Kernels, ThreadsMayEndBeforeABarrierButNotWaitAtAnother) {
  EXPECT_THAT(results_of("setp.eq.u32 %p0, %r0, 1; @%p0 ret; bar.sync 0; mov.u32 %r1, 7;", 2),
              ElementsAre(7, poison_word));
  expect_fault("setp.eq.u32 %p0, %r0, 1; @%p0 bar.sync 0;\n@!%p0 bar.sync 0;", 0, 2, CUDA_ERROR_LAUNCH_FAILED,
               "a divergent barrier");
}

TEST_F(Kernels, ShufflesReadTheLanesThatTheManualSays) {
  const auto check = [&](const std::string& shuffle, uint32_t (*source)(uint32_t)) {
    const std::vector<uint32_t> results = results_of("mov.u32 %r1, %r0; shfl.sync." + shuffle, 64);
    for (uint32_t thread = 0; thread < 64; ++thread) EXPECT_EQ(results[thread], source(thread)) << shuffle;
  };
  check("bfly.b32 %r1, %r1, 5, 31, -1;", [](uint32_t own) { return own ^ 5; });
  check("down.b32 %r1, %r1, 3, 31, -1;", [](uint32_t own) { return own % 32 < 29 ? own + 3 : own; });
  check("down.b32 %r1, %r1, 3, 0x181f, -1;", [](uint32_t own) { return own % 8 < 5 ? own + 3 : own; });
  check("up.b32 %r1, %r1, 3, 0, -1;", [](uint32_t own) { return own % 32 >= 3 ? own - 3 : own; });
  check("idx.b32 %r1, %r1, 2, 0x101f, -1;", [](uint32_t own) { return own / 16 * 16 + 2; });
  check("down.b32 %r2|%p0, %r1, 1, 31, -1; selp.u32 %r1, 1, 0, %p0;",
        [](uint32_t own) { return own % 32 < 31 ? 1u : 0u; });
}

TEST_F(Kernels, AShuffleNeedsItsMembers) {
  EXPECT_THAT(results_of("shfl.sync.down.b32 %r1, %r0, 1, 31, -1;", 2), ElementsAre(1, poison_word));
  expect_fault("shfl.sync.idx.b32 %r1, %r0, 0, 31, 1;", 0, 2, CUDA_ERROR_ILLEGAL_INSTRUCTION,
               "not in the mask");
  expect_fault("setp.eq.u32 %p0, %r0, 0; @%p0 shfl.sync.idx.b32 %r1, %r0, 0, 31, -1; bar.sync 0;", 0, 2,
               CUDA_ERROR_LAUNCH_FAILED, "a divergent shuffle");
}

TEST_F(Kernels, WhatWasNeverWrittenIsPoison) {
  EXPECT_THAT(results_of("setp.eq.u32 %p0, %r0, 1; @%p0 mov.u32 %r1, 7;", 3),
              ElementsAre(poison_word, 7, poison_word));
  EXPECT_THAT(results_of("setp.ne.u32 %p0, %r0, 1; @%p0 bra past; mov.u32 %r1, 7; past:", 3),
              ElementsAre(poison_word, 7, poison_word));
  EXPECT_THAT(results_of("ld.shared.u32 %r1, [tile+8];", 1), ElementsAre(poison_word));
}

TEST_F(Kernels, AccessesAreCheckedToTheByte) {
  const CUdeviceptr data = allocate(30);
  expect_fault("\nld.global.u8 %r1, [%q0+30];", data, 1, CUDA_ERROR_ILLEGAL_ADDRESS, "kernel k, line 11");
  expect_fault("st.global.u32 [%q0+28], 0;", data, 1, CUDA_ERROR_ILLEGAL_ADDRESS, "has 30 bytes");
  expect_fault("st.global.u8 [%q0+-1], 0;", data, 1, CUDA_ERROR_ILLEGAL_ADDRESS, "in no allocation");
  expect_fault("red.global.add.u32 [%q0], 1;", 0, 1, CUDA_ERROR_ILLEGAL_ADDRESS, "in no allocation");
  expect_fault("ld.global.u32 %r1, [%q0+2];", data, 1, CUDA_ERROR_MISALIGNED_ADDRESS, "aligned to 4");
  expect_fault("st.global.v4.u32 [%q0+8], {0, 0, 0, 0};", data, 1, CUDA_ERROR_MISALIGNED_ADDRESS,
               "aligned to 16");
  expect_fault("ld.shared.u8 %r1, [tile+512];", data, 1, CUDA_ERROR_ILLEGAL_ADDRESS, "no shared variable");
  expect_fault("ld.shared.u64 %q1, [tile];", data, 1, CUDA_ERROR_MISALIGNED_ADDRESS, "aligned to 8");
}

TEST_F(Kernels, OnlyOwnAndPinnedMemoryIsReachable) {
  const std::string store = "st.global.u32 [%q0], 3;";
  uint32_t* pinned = pinned_word(0);
  EXPECT_OK(launch(load(module_with(store)), reinterpret_cast<CUdeviceptr>(pinned)));
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_EQ(*pinned, 3);

  uint32_t pageable = 0;
  expect_fault(store, reinterpret_cast<CUdeviceptr>(&pageable), 1, CUDA_ERROR_ILLEGAL_ADDRESS,
               "in no allocation");
  const CUdeviceptr freed = allocate(4);
  EXPECT_OK(cuMemFree_v2(freed));
  const CUdeviceptr on_first_device = allocate(4);
  expect_fault(store, freed, 1, CUDA_ERROR_ILLEGAL_ADDRESS, "in no allocation");

  CUcontext second = nullptr;
  EXPECT_OK(cuCtxCreate_v2(&second, 0, 1));
  expect_fault(store, on_first_device, 1, CUDA_ERROR_ILLEGAL_ADDRESS, "another context, on device 0");
  EXPECT_OK(cuCtxDestroy_v2(second));
}

TEST_F(Kernels, AFaultIsStickyAndDropsLaterWork) {
  const CUdeviceptr data = allocate(4);
  EXPECT_OK(launch(load(module_with("trap;")), 0));
  EXPECT_OK(cuMemsetD32Async(data, 1, 1, nullptr));
  EXPECT_EQ(cuStreamSynchronize(nullptr), CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_EQ(cuMemFree_v2(data), CUDA_ERROR_LAUNCH_FAILED);
  stand_in_clear_error();
  EXPECT_THAT(download(data, 1), ElementsAre(poison_word));
}

TEST_F(Kernels, ALaunchMustFitTheLimits) {
  const CUfunction kernel = load(module_with(""));
  EXPECT_OK(launch(kernel, 0, 128));
  EXPECT_EQ(launch(kernel, 0, 129), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(launch(kernel, 0, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(launch(kernel, 0, 1, 0), CUDA_ERROR_INVALID_VALUE);
  CUdeviceptr data = 0;
  void* parameters[] = {&data};
  EXPECT_EQ(cuLaunchKernel(kernel, 1, 65536, 1, 1, 1, 1, 0, nullptr, parameters, nullptr),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr), CUDA_ERROR_INVALID_VALUE);
}

}  // namespace
}  // namespace stand_in
