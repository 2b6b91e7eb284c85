#include <gtest/gtest.h>

#include "tests/operators/snippets.h"

namespace rushlight::core {
namespace {

TEST(Pooling, HandlesPaddingAndPartialWindows) {
  expect_results({
      {"torch.max_pool1d(-x, [2], [2], [1])", "float32[2, 2] [[-0, -1], [-3, -4]]"},
      {"torch.max_pool2d_with_indices(x.view([1, 2, 3]), [2, 2], [2, 2], [0, 0], [1, 1], True)",
       "(float32[1, 1, 2] [[[4, 5]]], int64[1, 1, 2] [[[4, 5]]])"},
      {"(torch.avg_pool1d(x, [2], [2], [1], False, True), torch.avg_pool1d(x, [2], [2], [1], False, False))",
       "(float32[2, 2] [[0, 1.5], [1.5, 4.5]], float32[2, 2] [[0, 1.5], [3, 4.5]])"},
      {"(torch.adaptive_avg_pool1d(x, [2]), torch.adaptive_max_pool1d(x, [2]))",
       "(float32[2, 2] [[0.5, 1.5], [3.5, 4.5]], (float32[2, 2] [[1, 2], [4, 5]], int64[2, 2] [[1, 2], [1, "
       "2]]))"},
  });
  expect_errors({
      {"torch.max_pool1d(x, [4])", "too large"},
  });
}

TEST(Resampling, PlacesSamplesAsPyTorchDoes) {
  expect_results({
      {"torch.upsample_nearest1d(x.view([1, 2, 3]), [5], None)",
       "float32[1, 2, 5] [[[0, 0, 1, 1, 2], [3, 3, 4, 4, 5]]]"},
      {"torch.upsample_linear1d(x[:1].view([1, 1, 3]), None, False, [2.0])",
       "float32[1, 1, 6] [[[0, 0.25, 0.75, 1.25, 1.75, 2]]]"},
      {"torch.upsample_bilinear2d(x.view([1, 1, 2, 3]), [3, 2], True, None)",
       "float32[1, 1, 3, 2] [[[[0, 2], [1.5, 3.5], [3, 5]]]]"},
      {"torch.upsample_bicubic2d(x[:1].view([1, 1, 1, 3]), [1, 5], True, None)",
       "float32[1, 1, 1, 5] [[[[0, 0.40625, 1, 1.59375, 2]]]]"},
      {"torch.upsample_nearest2d(x[:1].view([1, 1, 1, 3]), None, [1.0, 2.25])",
       "float32[1, 1, 1, 6] [[[[0, 0, 1, 1, 2, 2]]]]"},
      {"size: Optional[int] = None; scale: Optional[float] = 2.0; torch.__interpolate(x[None, :1], size, "
       "scale)",
       "float32[1, 1, 6] [[[0, 0, 1, 1, 2, 2]]]"},
      {"torch.grid_sampler(x.view([1, 1, 2, 3]), torch.tensor([[[[0.5, 0.0], [2.0, 1.0]]]]), 0, 0, True)",
       "float32[1, 1, 1, 2] [[[[3, 0]]]]"},
  });
}

TEST(SpecialValues, AreFoundAndReplaced) {
  expect_results({
      {"y = torch.tensor([1.0, -1.0, 0.0]) / 0; (y.nan_to_num(7.0, 8.0), y.isposinf(), torch.isclose(y, y))",
       "(float32[3] [8, -3.40282e+38, 7], bool[3] [True, False, False], bool[3] [True, True, False])"},
      {"(torch.logit(x[0] / 2, 0.25), torch.round(x[1] * 4, decimals=-1))",
       "(float32[3] [-1.09861, 0, 1.09861], float32[3] [10, 20, 20])"},
  });
}

TEST(Products, GroupsOfRowsMeetTheirOwnMatrices) {
  expect_results(
      {{"torch._grouped_mm(x.t(), torch.tensor([[[1.], [0.]], [[0.], [2.]]]), torch.tensor([1, 3]))",
        "float32[3, 1] [[0], [8], [10]]"}});
}

TEST(Einsum, WidensIntegersOnlyWhereOneOperandIsSummed) {
  expect_results({{"i = n[:2].int(); (torch.einsum('i,j->i', [i, i]), torch.einsum('i,i', [i, i]))",
                   "(int64[2] [6, -2], int32[] 10)"}});
}

TEST(Einsum, ContractsTransposesAndTraces) {
  expect_results({
      {"(torch.einsum('ij,kj', [x, x]), torch.einsum('ii', [x[:, :2]]), torch.einsum('...i->i...', [x]))",
       "(float32[2, 2] [[5, 14], [14, 50]], float32[] 4, float32[3, 2] [[0, 3], [1, 4], [2, 5]])"},
      {"torch.einsum('ij,j,i->', [x, x[0], x[:, 1]])", "float32[] 61"},
      {"(torch.tensordot(x, x, [0], [0]), torch.cross(x[0], x[1]))",
       "(float32[3, 3] [[9, 12, 15], [12, 17, 22], [15, 22, 29]], float32[3] [-3, 6, -3])"},
      {"(torch.kron(n[:2], x), torch.einsum('ij,kj->ki', [x, x]).stride())",
       "(float32[2, 6] [[0, 3, 6, -0, -1, -2], [9, 12, 15, -3, -4, -5]], [2, 1])"},
  });
  expect_errors({
      {"torch.einsum('i', [x])", "do not fit"},
      {"torch.einsum('ij->k', [x])", "must name subscripts"},
  });
}

TEST(Attention, HidesWhatIsMasked) {
  expect_results({
      {"torch.scaled_dot_product_attention(x * 0, x, x, None, 0.0, True)",
       "float32[2, 3] [[0, 1, 2], [1.5, 2.5, 3.5]]"},
      {"torch.scaled_dot_product_attention(x, x, x, torch.tensor([[False, False], [True, False]]))",
       "float32[2, 3] [[0, 0, 0], [0, 1, 2]]"},
  });
}

TEST(Losses, ReduceAsAsked) {
  expect_results({
      {"(torch.mse_loss(x, x * 2, 2), torch.l1_loss(x, x * 2), torch.huber_loss(x[0], x[0] * 2, 0))",
       "(float32[] 55, float32[] 2.5, float32[3] [0, 0.5, 1.5])"},
      {"torch.nll_loss_nd(x, torch.tensor([2, -100]))", "float32[] -2"},
  });
}

TEST(Products, FollowMatmulsRules) {
  expect_results({
      {"(x.matmul(x.t()), x.matmul(x[0]), torch.linear(x, x, x[:, 0]))",
       "(float32[2, 2] [[5, 14], [14, 50]], float32[2] [5, 14], float32[2, 2] [[5, 17], [14, 53]])"},
      {"torch.conv1d(x.view([1, 2, 3]), x[:, :2].reshape([1, 2, 2]), None, [1], [1])",
       "float32[1, 1, 4] [[[12, 26, 34, 15]]]"},
  });
  expect_errors({
      {"x.matmul(x)", "3 columns"},
  });
}

}  // namespace
}  // namespace rushlight::core
