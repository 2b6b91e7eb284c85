#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/cuda/stand_in/tests/fixture.h"

namespace stand_in {
namespace {

class Loading : public StandIn {
 protected:
  std::string error_log(const std::string& text, CUresult expected = CUDA_ERROR_INVALID_PTX) {
    char log[200] = "unwritten";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
    CUmodule module = nullptr;
    EXPECT_EQ(cuModuleLoadDataEx(&module, text.c_str(), 2, options, values), expected) << text;
    return log;
  }
};

TEST_F(Loading, UnknownAndInexactInstructionsAreRejectedWithTheirLine) {
  for (const std::string opcode : {"add.f32",
                                   "mul.f64",
                                   "div.full.f32",
                                   "div.approx.f32",
                                   "add.rn.ftz.f32",
                                   "sqrt.f32",
                                   "ex2.approx.f32",
                                   "add.b32",
                                   "add.u8",
                                   "and.u32",
                                   "neg.u32",
                                   "mul.s32",
                                   "mul.wide.u64",
                                   "setp.ltu.s32",
                                   "setp.lt.b32",
                                   "cvt.f32.s32",
                                   "cvt.s32.f32",
                                   "cvt.rn.f64.f32",
                                   "cvt.f32.f64",
                                   "ld.u32",
                                   "ld.global.f16",
                                   "ld.global.v4.f64",
                                   "st.param.u32",
                                   "st.global.nc.u32",
                                   "atom.global.add.s64",
                                   "atom.global.min.f32",
                                   "red.global.exch.b32",
                                   "shfl.sync.bfly.f32",
                                   ".local"}) {
    EXPECT_EQ(error_log(module_with("\n" + opcode + " %r1, %r0;")),
              "line 11: '" + opcode + "' is not a known instruction");
  }
}

TEST_F(Loading, BadOperandsAreRejected) {
  const std::pair<const char*, const char*> examples[] = {
      {"mov.u32 %r8, 0;", "'%r8' is not a declared register"},
      {"add.u32 %r1, %tid.x, 1;", "'%tid.x' is not a declared register"},
      {"add.u32 %f1, %r0, 1;", "'%f1' is a .f32 where a .u32 is needed"},
      {"neg.f32 %u1, %r0;", "'%u1' is a .u32 where a .f32 is needed"},
      {"shl.b64 %q1, %q0, %q0;", "'%q0' is a .b64 where a .u32 is needed"},
      {"ld.global.f32 %d1, [%q0];", "'%d1' is a .f64 where a .f32 is needed"},
      {"ld.global.u32 %r1, [%r0];", "'%r0' is a .b32 where a .u64 is needed"},
      {"@%r0 ret;", "where a .pred is needed"},
      {"mov.u64 %q1, %tid.x;", "is a .u32 where a .u64 is needed"},
      {"mov.f32 %f1, 1;", "an integer literal is not a .f32"},
      {"mov.f64 %d1, 0f3F800000;", "is not a .f64"},
      {"mov.u32 %r1, 0x100000000;", "does not fit"},
      {"mov.u64 %q1, {%r0, %r0};", "does not split"},
      {"ld.global.u32 %r1, [%q0-4];", "expected ']'"},
      {"ld.global.u32 %r1, [%q0+0x80000000];", "32 signed bits"},
      {"ld.global.u32 %r1, [tile];", "another state space"},
      {"ld.global.v4.u32 {%r1, %r2}, [%q0];", "a vector of 4"},
      {"add.u32 %r1, %r0, %r5;", "nothing writes"},
      {"mov.b64 %q1, {%f1, 0};", "mixes floats and integers"},
      {"cvt.rn.f32.u32 %f1, %tid.x;", "'%tid.x' is not a declared register"},
      {"bra nowhere;", "is not a label"},
      {"twice: twice:", "declared twice"},
      {".reg .b32 %r1;", "declared twice"},
      {".shared .f32 more[12288];", "more than 49152 bytes"},
      {"// caf\xc3\xa9", "ASCII"},
  };
  for (const auto& [body, message] : examples) {
    EXPECT_THAT(error_log(module_with(body)),
                ::testing::AllOf(::testing::StartsWith("line 10: "), HasSubstr(message)));
  }
}

TEST_F(Loading, TheHeaderMustSuitTheDriverAndTheDevice) {
  EXPECT_EQ(error_log(module_with(""), CUDA_SUCCESS), "");
  CUcontext older = nullptr;
  EXPECT_OK(cuCtxCreate_v2(&older, 0, 1));
  EXPECT_THAT(error_log(".version 8.0 .target sm_90 .address_size 64"), HasSubstr("newer than the device"));
  EXPECT_OK(cuCtxDestroy_v2(older));
  EXPECT_THAT(error_log(".version 6.0 .target sm_75 .address_size 64"), HasSubstr("a later .version"));
  EXPECT_THAT(error_log(".version 7.0 .target sm_75 .address_size 64 .func f"),
              HasSubstr("not a known directive"));
  stand_in_set_driver_version(10020);
  EXPECT_THAT(error_log(module_with(""), CUDA_ERROR_UNSUPPORTED_PTX_VERSION),
              HasSubstr("newer than the driver"));
}

TEST_F(Loading, ATruncatedModuleIsRejected) {
  const std::string text =
      module_with("mov.b64 {%r1, %r2}, %q0; .pragma \"nounroll\"; a: @!%p0 bra a; mov.pred %p0, 1;");
  ::testing::internal::CaptureStderr();
  for (size_t length = text.find(".entry"); length < text.rfind('}'); ++length) {
    EXPECT_THAT(error_log(text.substr(0, length)), ::testing::StartsWith("line "));
  }
  ::testing::internal::GetCapturedStderr();
}

TEST_F(Loading, UnloadingInvalidatesTheKernels) {
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  EXPECT_OK(cuModuleLoadDataEx(&module, module_with("").c_str(), 0, nullptr, nullptr));
  EXPECT_EQ(cuModuleGetFunction(&kernel, module, "other"), CUDA_ERROR_NOT_FOUND);
  EXPECT_OK(cuModuleGetFunction(&kernel, module, "k"));
  EXPECT_OK(cuModuleUnload(module));
  EXPECT_EQ(launch(kernel, 0), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Loading, EachTextIsDumpedOnce) {
  std::string folder = ::testing::TempDir() + "stand_in_XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const std::string outer = std::getenv("STAND_IN_DUMP") ? std::getenv("STAND_IN_DUMP") : "";
  setenv("STAND_IN_DUMP", folder.c_str(), 1);
  for (const char* body : {"", "exit;", ""}) load(module_with(body));
  setenv("STAND_IN_DUMP", outer.c_str(), 1);

  std::vector<std::string> texts;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    std::getline(std::ifstream(file.path()), texts.emplace_back(), '\0');
  }
  EXPECT_THAT(texts, ::testing::UnorderedElementsAre(module_with(""), module_with("exit;")));
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace stand_in
