#include "tests/cuda/stand_in/tests/fixture.h"

namespace stand_in {

std::string module_with(const std::string& body) {
  return R"(.version 7.0
    .target sm_75
    .address_size 64
    .visible .entry k(.param .u64 data) .maxntid 128, 1, 1 {
    .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<8>; .reg .b64 %q<4>;
    .reg .u32 %u<2>; .reg .f32 %f<4>; .reg .f64 %d<4>;
    .shared .align 4 .b8 tile[512];
    ld.param.u64 %q0, [data]; cvta.to.global.u64 %q0, %q0;  // A comment.
    mov.u32 %r0, %tid.x;
    )" + body +
         "\nret;\n}\n";
}

StandIn::StandIn() {
  stand_in_set_device_count(2);
  stand_in_set_driver_version(13000);
  stand_in_set_memory(1 << 20);
  EXPECT_OK(cuInit(0));
  EXPECT_OK(cuCtxCreate_v2(&context_, 0, 0));
}

StandIn::~StandIn() {
  EXPECT_OK(cuCtxDestroy_v2(context_));
  EXPECT_EQ(stand_in_live_allocations(), 0);
}

CUdeviceptr StandIn::allocate(size_t bytes) {
  CUdeviceptr address = 0;
  EXPECT_OK(cuMemAlloc_v2(&address, bytes));
  return address;
}

uint32_t* StandIn::pinned_word(uint32_t value) {
  void* pointer = nullptr;
  EXPECT_OK(cuMemHostAlloc(&pointer, sizeof value, 0));
  return new (pointer) uint32_t(value);
}

CUstream StandIn::new_stream(unsigned flags) {
  CUstream stream = nullptr;
  EXPECT_OK(cuStreamCreate(&stream, flags));
  return stream;
}

CUevent StandIn::new_event() {
  CUevent event = nullptr;
  EXPECT_OK(cuEventCreate(&event, 0));
  return event;
}

CUfunction StandIn::load(const std::string& text) {
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  EXPECT_OK(cuModuleLoadDataEx(&module, text.c_str(), 0, nullptr, nullptr)) << text;
  EXPECT_OK(cuModuleGetFunction(&kernel, module, "k"));
  return kernel;
}

CUresult StandIn::launch(CUfunction kernel, CUdeviceptr data, unsigned threads, unsigned blocks,
                         CUstream stream) {
  void* parameters[] = {&data};
  return cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, nullptr);
}

std::vector<uint32_t> StandIn::results_of(const std::string& body, unsigned threads) {
  const CUdeviceptr results = allocate(4 * threads);
  EXPECT_OK(launch(load(module_with(body + "mad.wide.u32 %q1, %r0, 4, %q0; st.global.u32 [%q1], %r1;")),
                   results, threads));
  return download(results, threads);
}

void StandIn::expect_fault(const std::string& body, CUdeviceptr data, unsigned threads, CUresult code,
                           const char* message) {
  EXPECT_OK(launch(load(module_with(body)), data, threads));
  ::testing::internal::CaptureStderr();
  const CUresult result = cuCtxSynchronize();
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr(message)) << body;
  EXPECT_EQ(result, code) << body;
  stand_in_clear_error();
}

}  // namespace stand_in
