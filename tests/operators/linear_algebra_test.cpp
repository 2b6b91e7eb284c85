// Signs, phases and pivots are not unique, so decompositions are judged by what they must satisfy.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/operators/snippets.h"

namespace rushlight::core {
namespace {

/// `claim` may use the batch of matrices `a`, and ends with two tensors that must be close.
void expect_for_all(std::initializer_list<const char*> shapes, std::string_view steps,
                    std::string_view claim) {
  for (const char* shape : shapes) {
    for (const char* entries : {"torch.randn({0})", "torch.randn({0}, dtype=torch.float64)",
                                "torch.complex(torch.randn({0}), torch.randn({0}))"}) {
      const std::string code = fmt::format("torch.manual_seed(1); a = {}; {}; torch.allclose({}, 1e-3, 1e-4)",
                                           fmt::format(fmt::runtime(entries), shape), steps, claim);
      expect_results({{code, "True"}});
    }
  }
}

const auto any_shape = {"[5, 5]", "[2, 7, 3]", "[3, 8]", "[1, 1]", "[0, 3, 3]"};
const auto square = {"[5, 5]", "[2, 3, 3]", "[1, 1]", "[0, 3, 3]"};

/// That the columns of `name` are orthonormal.
std::string unitary(std::string_view name) {
  return fmt::format("{0}.mH @ {0}, torch.eye({0}.size(-1), dtype=a.dtype)", name);
}

TEST(LinearAlgebra, SvdRebuildsItsMatrixFromOrthonormalFactors) {
  const std::string thin = "u, s, vh = torch.linalg_svd(a, False); v = vh.mH";
  expect_for_all(any_shape, thin, "(u * s.unsqueeze(-2)) @ vh, a");
  expect_for_all(any_shape, thin, "s, torch.linalg_svdvals(a).abs().sort(-1, True)[0]");
  for (const std::string& steps : {thin, std::string("u, s, vh = torch.linalg_svd(a, True); v = vh.mH")}) {
    expect_for_all(any_shape, steps, unitary("u"));
    expect_for_all(any_shape, steps, unitary("v"));
  }
  expect_for_all(any_shape, "u, s, v = torch.svd(a)", "(u * s.unsqueeze(-2)) @ v.mH, a");
}

TEST(LinearAlgebra, QrIsOrthonormalTimesTriangular) {
  for (const char* steps : {"q, r = torch.linalg_qr(a)", "q, r = torch.linalg_qr(a, 'complete')"}) {
    expect_for_all(any_shape, steps, "q @ r.triu(), a");
    expect_for_all(any_shape, steps, "r.triu(), r");
    expect_for_all(any_shape, steps, unitary("q"));
  }
  expect_for_all(square, "h, tau = torch.geqrf(a)", "torch.linalg_householder_product(h, tau) @ h.triu(), a");
}

TEST(LinearAlgebra, EighReadsOneTriangleAndSortsItsValues) {
  for (const char* steps : {"h = a + a.mH; w, v = torch.linalg_eigh(h.tril())",
                            "h = a + a.mH; w, v = torch.linalg_eigh(h.triu(), 'U')"}) {
    expect_for_all(square, steps, "h @ v, v * w.unsqueeze(-2)");
    expect_for_all(square, steps, "w, w.sort()[0]");
    expect_for_all(square, steps, unitary("v"));
  }
}

TEST(LinearAlgebra, EigGivesUnitEigenvectors) {
  const char* steps = "w, v = torch.linalg_eig(a)";
  expect_for_all(square, steps, "a.to(v.dtype) @ v, v * w.unsqueeze(-2)");
  expect_for_all(square, steps, "v.abs().square().sum([-2]), torch.ones_like(w.abs())");
}

TEST(LinearAlgebra, FactorsAndSolversAgreeWithTheirDefinitions) {
  expect_for_all(any_shape, "p, l, u = torch.linalg_lu(a)", "p @ l.tril() @ u.triu(), a");
  expect_for_all(any_shape, "p = torch.linalg_pinv(a)", "a @ p @ a, a");
  expect_for_all(square, "b = a + 1", "a @ torch.linalg_solve(a, b), b");
  expect_for_all(square, "i = torch.linalg_inv(a)", "a @ i @ a, a");
  expect_for_all(square, "h = a @ a.mH + torch.eye(a.size(-1)); l = torch.linalg_cholesky(h)",
                 "l @ l.tril().mH, h");
  expect_for_all(square, "h = a + a.mH; f, p = torch.linalg_ldl_factor(h, hermitian=True)",
                 "h @ torch.linalg_ldl_solve(f, p, a, hermitian=True), a");
  expect_for_all(square, "e = torch.linalg_matrix_exp(a / 2)", "e @ torch.linalg_matrix_exp(a / -2) @ a, a");
  expect_results({{"torch.linalg_det(torch.tensor([[0., 2.], [3., 1.]]))", "float32[] -6"}});
  expect_errors({{"torch.linalg_inv(torch.zeros([2, 2]))", "singular"},
                 {"torch.linalg_cholesky(-torch.eye(2))", "positive"}});
}

}  // namespace
}  // namespace rushlight::core
