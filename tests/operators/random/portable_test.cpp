#include "operators/elementwise/copy.h"
#include "tests/backends/drawing.h"

namespace rushlight::core {
namespace {

struct Recorded {
  const char* expression;
  uint64_t digest;
};

// Recorded on x86-64 Linux. Every other processor and system must give the same bits.
constexpr Recorded recorded[] = {
    {"torch.rand_like(x)", 0xa244d13ee78e2cd4},
    {"torch.randn_like(x)", 0x6e6e65597c9216a1},
    {"torch.randint_like(x, 17)", 0xc39658dfc1f157ec},
    {"x.uniform_(-2., 3.)", 0x405d455632542d27},
    {"x.normal_(1., 2.)", 0xf771b9039fe4f576},
    {"x.log_normal_(0.5, 0.25)", 0xfdde64e6f731bf60},
    {"x.exponential_(3.)", 0x0703fb25f7c9d896},
    {"x.cauchy_(1., 2.)", 0xeb3f4316a740749e},
    {"x.geometric_(0.3)", 0xbe22eabdb6c68229},
    {"torch.bernoulli(x)", 0xd2a536704721c75c},
    {"torch.dropout(x, 0.3, True)", 0x0d995e64a1c53af8},
    {"torch.alpha_dropout(x, 0.3, True)", 0x915846596847d839},
    {"torch.rrelu(x - 0.5, 0.1, 0.4, True)", 0x56026935dc22d510},
    {"torch.randperm(x.numel())", 0x21520708bb9d1195},
    {"torch.multinomial(x, 50, True)", 0xcc465f430d523665},
    {"torch.multinomial(x, 50)", 0x980adb6eeb750fbd},
    {"torch.poisson(x * 80)", 0x062cbeac75ec8949},
    {"torch._standard_gamma(x * 3)", 0x90126094dc279a4b},
};

/// FNV-1a over the bytes of a hot call's results, for each type of float.
uint64_t digest_of(const char* expression, const EngineOptions& options) {
  uint64_t digest = 0xcbf29ce484222325;
  for (const DType dtype : {DType::F16, DType::BF16, DType::F32, DType::F64}) {
    TestModule module(drawing(expression), {}, options);
    module.generator() = {0x1234567890abcdef, (uint64_t{1} << 34) - 5000};
    const Value result = module.warm_up({filled(dtype, {3, 701}, 0.375)});
    EXPECT_EQ(module.last().kernel_launches > 0, options.optimize) << expression;
    const TensorRef flat = contiguous_copy(result.tensor(), result.tensor().dtype());
    for (const std::byte next : std::span(flat->data(), flat->numel() * element_size(flat->dtype())))
      digest = (digest ^ std::to_integer<uint64_t>(next)) * 0x100000001b3;
  }
  return digest;
}

TEST(Stream, DrawsHaveTheSameBitsOnEveryProcessor) {
  std::vector<EngineOptions> tiers = compiled_targets();
  tiers.push_back(interpreted());
  for (const auto& [expression, digest] : recorded) {
    for (const EngineOptions& tier : tiers)
      EXPECT_EQ(digest_of(expression, tier), digest) << expression << ", " << tier.isa;
  }
}

}  // namespace
}  // namespace rushlight::core
