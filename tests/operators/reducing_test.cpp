#include <gtest/gtest.h>

#include "tests/operators/snippets.h"

namespace rushlight::core {
namespace {

TEST(Reductions, KeepOrDropDimensions) {
  expect_results({
      {"(x.sum([0]), x.mean([1], True), x.amax([0, 1]), (x + 1).prod(), (n > 0).sum())",
       "(float32[3] [3, 5, 7], float32[2, 1] [[1], [4]], float32[] 5, float32[] 720, int64[] 2)"},
      {"(x[:0].sum([0]), x[:0].mean(), x[:0].all(), x[:0].any(), x[0, 1].sum([0]))",
       "(float32[3] [0, 0, 0], float32[] nan, bool[] True, bool[] False, float32[] 1)"},
      {"(x.var([1]), x.std([0], False), torch.linalg_vector_norm(x[1, :2]), torch.norm(x, 1))",
       "(float32[2] [1, 1], float32[3] [1.5, 1.5, 1.5], float32[] 5, float32[] 15)"},
      {"torch.full([4096], 1.0, dtype=torch.float16).sum()", "float16[] 4096"},
      {"torch.logsumexp(torch.tensor([[1000.0, 0.0], [float('-inf'), float('-inf')]]), [1])",
       "float32[2] [1000, -inf]"},
  });
  expect_errors({
      {"x[:0].amax([0])", "are empty"},
      {"x.sum([1, -1])", "appears twice"},
      {"n.mean()", "needs floating-point input"},
  });
}

TEST(Reductions, FindTheFirstExtremeOrNan) {
  expect_results({
      {"(n.argmin(), x.t().argmax(), x.max(1, True))",
       "(int64[] 1, int64[] 5, (float32[2, 1] [[2], [5]], int64[2, 1] [[2], [2]]))"},
      {"torch.tensor([1.0, float('nan'), 2.0, float('nan')]).max(0)", "(float32[] nan, int64[] 1)"},
  });
}

TEST(Ordering, IsStableWithNanLast) {
  expect_results({
      {"(n.sort(), n.argsort(0, True), x.topk(1, 0))",
       "((int64[4] [-1, -1, 2, 3], int64[4] [1, 3, 2, 0]), int64[4] [0, 2, 1, 3], (float32[1, 3] [[3, 4, "
       "5]], int64[1, 3] [[1, 1, 1]]))"},
      {"torch.tensor([float('nan'), 1.0, float('-inf')]).sort()",
       "(float32[3] [-inf, 1, nan], int64[3] [2, 1, 0])"},
      {"(x.cumsum(0), n.cumprod(0), torch.diff(n))",
       "(float32[2, 3] [[0, 1, 2], [3, 5, 7]], int64[4] [3, -3, -6, 6], int64[3] [-4, 3, -3])"},
      {"(n.median(0), torch.searchsorted(x[0], x - 0.5), torch.bucketize(n, torch.tensor([-1, 2]), "
       "right=True))",
       "((int64[] -1, int64[] 3), int64[2, 3] [[0, 1, 2], [3, 3, 3]], int64[4] [2, 1, 2, 1])"},
  });
  expect_errors({
      {"n.topk(5)", "out of range"},
  });
}

TEST(Normalization, GivesKnownValues) {
  expect_results({
      {"((x * 1000).softmax(1), torch.zeros([2]).log_softmax(0))",
       "(float32[2, 3] [[0, 0, 1], [0, 0, 1]], float32[2] [-0.693147, -0.693147])"},
      {"torch.layer_norm(x.t(), [2], x[1, :2], x[0, 1:], 0.0)", "float32[3, 2] [[-2, 6], [-2, 6], [-2, 6]]"},
      {"torch.group_norm(x.view([1, 6]), 3, None, None, 0.0)", "float32[1, 6] [[-1, 1, -1, 1, -1, 1]]"},
      {"m = torch.zeros([3]); v = torch.ones([3]); (torch.batch_norm(x, None, None, m, v, True, 0.5, 0.0, "
       "False), m, v)",
       "(float32[2, 3] [[-1, -1, -1], [1, 1, 1]], float32[3] [0.75, 1.25, 1.75], float32[3] [2.75, 2.75, "
       "2.75])"},
      {"torch.batch_norm(x, x[1], x[0], x[0], torch.full([3], 4.0), False, 0.5, 0.0, False)",
       "float32[2, 3] [[0, 1, 2], [4.5, 7, 9.5]]"},
      {"(torch.dropout(x, 0.5, False) is x, torch.dropout(x, 0.0, True) is x)", "(True, True)"},
      {"y = torch.dropout(x, 0.5, True); bool(((y == 0) | (y == 2 * x)).all())", "True"},
  });
  expect_errors({
      {"torch.layer_norm(x.to(torch.float64), [3], x[0])", "convert one of them"},
  });
}

}  // namespace
}  // namespace rushlight::core
