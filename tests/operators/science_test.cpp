#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/operators/snippets.h"

namespace rushlight::core {
namespace {

void expect_close(const std::string& steps, std::string_view pair) {
  expect_results(
      {{fmt::format("torch.manual_seed(1); {}; torch.allclose({}, 1e-9, 1e-9)", steps, pair), "True"}});
}

TEST(Complex, FollowsTheArithmeticOfPairs) {
  const std::string z = "z = torch.complex(torch.tensor([3.]), torch.tensor([4.])); ";
  expect_results({{z + "(z.abs(), (z * z.conj()).real, (z * z).imag)",
                   "(float32[1] [5], float32[1] [25], float32[1] [24])"},
                  {z + "torch.view_as_real(z).mul_(2); z.imag", "float32[1] [8]"},
                  {z + "torch.view_as_real((z * z).sqrt())", "float32[1, 2] [[3, 4]]"}});
}

TEST(Complex, ReducesScansAndIndexes) {
  const std::string z = "z = torch.tensor([3 + 4j, 1j, 0j - 1]); ";
  expect_results(
      {{z + "(z.sum().item(), z.prod().item(), z[:2].mean().item())", "(2.+5.j, 4.-3.j, 1.5+2.5j)"},
       {z + "(z.cumsum(0).imag, z.cumprod(0).real)", "(float32[3] [4, 5, 5], float32[3] [3, -4, 4])"},
       {z + "(torch.linalg.vector_norm(z, 1), z[1:].var(), z.float())",
        "(float32[] 7, float32[] 1, float32[3] [3, 0, -1])"},
       {z + "torch.norm_except_dim(z.unsqueeze(1))", "float32[3, 1] [[5], [1], [1]]"},
       {z + "z.to(torch.complex128)[n[1:]].real", "float64[3] [-1, -1, -1]"},
       {z + "z.index_add(0, torch.tensor([1, 1]), z[:2]).imag", "float32[3] [4, 6, 0]"},
       {"torch.view_as_real(torch.linspace(0.5, 1.5 + 2j, 3))",
        "float32[3, 2] [[0.5, 0], [1, 1], [1.5, 2]]"}});
}

TEST(Complex, NumbersMixWithRealOnesAndWithTensors) {
  expect_results(
      {{"((1 + 2j) * (3 - 1j), 1 / 2j, -2J, abs(3 + 4j), 2j == 2)", "(5.+5.j, 0.-0.5j, 0.-2.j, 5., False)"},
       {"cmath.sqrt(complex(-4))", "0.+2.j"},
       {"complex(x[1, 0], math.inf)", "3.+infj"},
       {"(2j * x[0] + 1).imag", "float32[3] [0, 2, 4]"},
       {"(1j - x[0].double()).dtype == torch.complex128", "True"},
       {"items: List[complex] = torch.tensor([1j, 2 + 0j]).tolist(); items", "[0.+1.j, 2.+0.j]"}});
  expect_errors({{"float(1j)", "no real number"}});
}

TEST(MatrixNorms, ComeFromSingularValues) {
  expect_results(
      {{"a = torch.tensor([[0., 3.], [-2., 0.]]); [torch.linalg.matrix_norm(a, 2), torch.linalg.norm(a, -2), "
        "torch.linalg.norm(a, 'nuc')]",
        "[float32[] 3, float32[] 2, float32[] 5]"}});
}

TEST(Fourier, EqualsTheDefiningSumAtAnyLength) {
  for (const int length : {1, 2, 12, 17, 64, 105, 127, 202}) {
    const std::string steps = fmt::format(
        "s = torch.randn([3, {0}], dtype=torch.float64); k = torch.arange({0}, dtype=torch.float64); "
        "turns = torch.outer(k, k) * (-6.283185307179586 / {0}); sums = torch.complex(s @ turns.cos(), s @ "
        "turns.sin())",
        length);
    expect_close(steps, "torch.fft_fft(s), sums");
    expect_close(steps, "torch.fft_ifft(sums.t(), None, 0).real, s.t()");
    expect_close(steps, "torch.fft_rfft(s), sums[:, :s.size(1) // 2 + 1]");
    expect_close(steps, "torch.fft_irfft(torch.fft_rfft(s), s.size(1)), s");
  }
}

TEST(Fourier, TheShortTimeTransformIsInverted) {
  expect_close(
      "s = torch.randn([2, 200], dtype=torch.float64); w = torch.hann_window(32, dtype=torch.float64); "
      "f = torch.stft(s, 32, 8, 32, w, True, 'reflect', False, True, True)",
      "torch.istft(f, 32, 8, 32, w, True, False, True, 200), s");
}

TEST(SpecialFunctions, SatisfyTheirIdentities) {
  const std::string t = "t = torch.linspace(0.1, 9.0, 40, dtype=torch.float64)";
  expect_close(t, "(t + 1).lgamma() - t.lgamma(), t.log()");
  expect_close(t, "(t + 1).digamma() - t.digamma(), 1 / t");
  expect_close(t, "torch.polygamma(1, t), torch.special_zeta(2, t)");
  expect_close(t, "(t / 10).erfinv().erf(), t / 10");
  expect_close(t, "torch.special_ndtr(torch.special_ndtri(t / 10)), t / 10");
  expect_close(t, "torch.igamma(torch.ones_like(t), t), 1 - (-t).exp()");
  expect_close(t,
               "t.i0() * torch.special_modified_bessel_k1(t) + torch.special_i1(t) * "
               "torch.special_modified_bessel_k0(t), 1 / t");
  expect_close(t, "torch.special_chebyshev_polynomial_t(t.cos(), 5), (t * 5).cos()");
}

TEST(Statistics, GiveKnownValues) {
  expect_results({
      {"torch.cov(x * x)[0]", "float32[2] [4.33333, 16.3333]"},
      {"torch.corrcoef(torch.stack([x[0], -x[0]]))[0]", "float32[2] [1, -1]"},
      {"torch.gradient(x[0] * x[0], spacing=[x[0] * 2], dim=[0])[0]", "float32[3] [0.5, 1, 1.5]"},
      {"torch.addmv(n[:2], n.view([2, 2]), n[:2], beta=1.6, alpha=2.7)", "int64[2] [23, 13]"},
      {"torch.logspace(0.5, 2.5, 3, dtype=torch.int64)", "int64[3] [1, 10, 100]"},
  });
}

}  // namespace
}  // namespace rushlight::core
