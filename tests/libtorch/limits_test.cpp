// Where the stand-in has no counterpart in libtorch's recorded output.

#include "tests/libtorch/fixtures.h"

namespace rushlight::fixtures {
namespace {

TEST(StandIn, RefusesByNameWhatItLacks) {
  EXPECT_REFUSED(torch::inductor::AOTIModelPackageLoader("model.pt2"), "AOTIModelPackageLoader");
  EXPECT_REFUSED(wave(1).to(torch::kMPS), "mps");
  EXPECT_REFUSED(load_model("net").children()[0].clone(), "submodules");
  std::ostringstream out;
  EXPECT_REFUSED(load_script("def forward(x): return x").save(out), "TorchScript archive");
  const torch::Tensor quantized =
      torch::quantize_per_tensor(wave(1), 0.5, 0, static_cast<torch::ScalarType>(12));
  EXPECT_REFUSED(quantized.scalar_type(), "dequantize");
  torch::jit::Module net = load_model("net");
  net.setattr("shift", quantized);
  EXPECT_REFUSED(net.save(out), "quantized");
  EXPECT_THROW(torch::jit::Module().forward({}), c10::Error);
}

TEST(StandIn, PrintsAWideMatrixInBlocks) {
  EXPECT_EQ(c10::str(torch::full({1, 8}, 1e12)),
            "Columns 1 to 6\n 1.0000e+12  1.0000e+12  1.0000e+12  1.0000e+12  1.0000e+12  1.0000e+12\n\n"
            "Columns 7 to 8\n 1.0000e+12  1.0000e+12\n[ CPUFloatType{1,8} ]");
}

TEST(StandIn, AWriteToAResultLeavesTheCodesConstantAlone) {
  const torch::jit::Module module = load_script("def forward(): return torch.ones(3) * 2");
  warm_up(
      module, [&] { EXPECT_EQ(module.forward({}).toTensor().add_(1).sum().item<float>(), 9); }, 6);
  EXPECT_GT(module.stats().optimized_calls, 0);
}

}  // namespace
}  // namespace rushlight::fixtures
