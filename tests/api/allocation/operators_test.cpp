// The operators that have no kernel run in C++ even in a hot call.

#include <cmath>

#include "tests/api/allocation/counting_heap.h"
#include "tests/api/models.h"

namespace rushlight::fixtures {
namespace {

class HotOperator : public testing::TestWithParam<const char*> {};

TEST_P(HotOperator, AllocatesNothing) {
  Module module = load(std::string(R"(
def in_order(x):
  items: List[float] = x.flatten().double().tolist()
  items.sort(reverse=True)
  return sorted([(item, 1) for item in items])
def forward(x):
  z = torch.complex(x, x.t())
  wide = z.to(torch.complex128)
  spd = x @ x.t() + torch.eye(24)
  boxes = torch.cat([x[:, :2], x[:, :2] + 1], 1)
  index = (x.abs() * 20).long()
  return )") + GetParam());
  Floats elements(size_t{24} * 24);
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = std::sin(static_cast<float>(i * i));
  const auto call = [&] { module(Tensor::borrow(elements.data(), {24, 24})); };
  for (int warming = 0; warming < 12; ++warming) call();
  const uint64_t before = heap_requests();
  for (int hot = 0; hot < 3; ++hot) call();
  EXPECT_EQ(heap_requests() - before, 0);
}

INSTANTIATE_TEST_SUITE_P(
    All, HotOperator,
    testing::Values(
        "in_order(x)", "torch.linalg.eigvals(x), torch.linalg.eig(x), torch.linalg.eig(z)",
        "z @ z, z.repeat(8, 8) @ z.repeat(8, 8), wide @ wide[0], wide.exp()",
        "z.sum(), z.prod(0), z.cumsum(0), z.gather(0, index), z.abs(), z.angle()",
        "ops.torchvision.nms(boxes, x[0], 0.5)",
        "ops.torchvision.roi_align(x[None, None], torch.cat([x[:, :1] * 0, boxes], 1), 9., 3, 3, -1, True)",
        "torch.linalg.eigh(spd), torch.linalg.svd(x), torch.linalg.qr(x), torch.linalg.pinv(x)",
        "torch.linalg.inv(spd), torch.linalg.cholesky(spd), torch.linalg.det(x), torch.linalg.matrix_exp(x)",
        "torch.linalg.ldl_factor(spd), torch.linalg.lstsq(spd, x), torch.linalg.solve(z, z)",
        "torch.fft.fft(z, 37), torch.fft.irfft2(torch.fft.rfft2(x))",
        "[torch.fft.fft(z[0], n) for n in range(2, 270)]",
        "torch.istft(torch.stft(x, 8, window=torch.ones(8), return_complex=True), 8, window=torch.ones(8))",
        "x.sort(0), x.topk(3), x.median(), x.kthvalue(2), x.mode(), torch.quantile(x, 0.3)",
        "x.cumsum(0), x.cumprod(1), x.cummax(0), x.logcumsumexp(0)",
        "x.nonzero(), x[x > 0], torch._unique2(index), torch.bincount(index[0]), torch.histc(x)",
        "torch.searchsorted(x[0].sort()[0], x), torch.repeat_interleave(index[0]), torch.isin(index, "
        "index[0])",
        "x.scatter_reduce(0, index, x, 'amax'), x.half().scatter_add(0, index, x.half())",
        "x[2:].index_add_(0, index[0, :2] * 0, spd[:2] * 0)[index[0]], x.t().scatter_add_(0, index[:1], spd "
        "* 0)",
        "x.lgamma(), x.digamma(), x.erfinv(), torch.igamma(x.abs(), x.abs()), torch.gcd(index, index.t())",
        "torch.poisson(x.abs()), torch._standard_gamma(x.abs()), torch.multinomial(x.abs(), 2), "
        "torch.randperm(9)",
        "torch.tensor([float(x[0, 0]), 2.]), torch.equal(x, spd), torch.allclose(x, spd), x.view([1] * 9 + "
        "[-1])"));

}  // namespace
}  // namespace rushlight::fixtures
