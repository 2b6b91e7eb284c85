#include <gtest/gtest.h>

#include "tests/operators/snippets.h"

namespace rushlight::core {
namespace {

TEST(Factories, InferTheirDtypes) {
  expect_results({
      {"(torch.full([1], 2), torch.full([1], 2.0), n.new_ones([1]), torch.zeros_like(n[0]))",
       "(int64[1] [2], float32[1] [2], int64[1] [1], int64[] 0)"},
      {"(torch.tensor([[1.5], [2.5]]), torch.tensor(3), torch.tensor([True]), "
       "torch.tensor(annotate(List[int], [])))",
       "(float32[2, 1] [[1.5], [2.5]], int64[] 3, bool[1] [True], int64[0] [])"},
      {"(torch.arange(5, 0, -2), torch.arange(0, 1, 0.25), torch.linspace(1, 2, 3))",
       "(int64[3] [5, 3, 1], float32[4] [0, 0.25, 0.5, 0.75], float32[3] [1, 1.5, 2])"},
      {"(torch.eye(2, 3), x.tril(), x.triu(2), n[:2].diag())",
       "(float32[2, 3] [[1, 0, 0], [0, 1, 0]], float32[2, 3] [[0, 0, 0], [3, 4, 0]], float32[2, 3] [[0, 0, "
       "2], [0, 0, 0]], int64[2, 2] [[3, 0], [0, -1]])"},
  });
  expect_errors({
      {"torch.tensor([[1], [2, 3]])", "should have 1 items"},
      {"torch.arange(0, 3, -1)", "do not lead"},
      {"torch.zeros([-1])", "negative size"},
  });
}

TEST(Copying, TakesANumberAsOldArchivesGiveIt) {
  expect_results({{"n[1:].copy_(7); n", "int64[4] [3, 7, 7, 7]"}});
}

TEST(Joining, PromotesAndChecksShapes) {
  expect_results({
      {"torch.cat([torch.zeros([0], dtype=torch.float64), x, n[:3].view([1, 3])])",
       "float64[3, 3] [[0, 1, 2], [3, 4, 5], [3, -1, 2]]"},
      {"torch.stack([n, n], -1)", "int64[4, 2] [[3, 3], [-1, -1], [2, 2], [-1, -1]]"},
      {"(x.flip([1]), n.roll([1]), n[:2].repeat([2, 2]))",
       "(float32[2, 3] [[2, 1, 0], [5, 4, 3]], int64[4] [-1, 3, -1, 2], int64[2, 4] [[3, -1, 3, -1], [3, -1, "
       "3, -1]])"},
      {"torch.slice_scatter(n, n[:2], 0, 2)", "int64[4] [3, -1, 3, -1]"},
      {"torch.pixel_shuffle(torch.arange(8).view([4, 1, 2]), 2)",
       "int64[1, 2, 4] [[[0, 2, 1, 3], [4, 6, 5, 7]]]"},
  });
  expect_errors({
      {"torch.cat([x, x.t()])", "may differ only in dimension 0"},
      {"torch.stack([x, n])", "differ in shape"},
  });
}

TEST(Padding, HasFourModesAndCrops) {
  expect_results({
      {"torch.pad(x, [1, -1, 0, 1], 'constant', 9.0)", "float32[3, 3] [[9, 0, 1], [9, 3, 4], [9, 9, 9]]"},
      {"torch.pad(x, [2, 1], 'reflect')", "float32[2, 6] [[2, 1, 0, 1, 2, 1], [5, 4, 3, 4, 5, 4]]"},
      {"torch.pad(x, [-1, 2], 'replicate')", "float32[2, 4] [[1, 2, 2, 2], [4, 5, 5, 5]]"},
      {"torch.pad(x, [1, 2], 'circular')", "float32[2, 6] [[2, 0, 1, 2, 0, 1], [5, 3, 4, 5, 3, 4]]"},
  });
  expect_errors({
      {"torch.pad(x, [3, 0], 'reflect')", "too wide"},
  });
}

}  // namespace
}  // namespace rushlight::core
