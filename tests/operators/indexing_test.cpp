#include <gtest/gtest.h>

#include "tests/operators/snippets.h"

namespace rushlight::core {
namespace {

TEST(Indexing, ReadsByPositionAndByMask) {
  expect_results({
      {"(x.index_select(1, n[2:3]), x.gather(1, torch.tensor([[2], [0]])), torch.embedding(x, "
       "torch.tensor([[1]])))",
       "(float32[2, 1] [[2], [5]], float32[2, 1] [[2], [3]], float32[1, 1, 3] [[[3, 4, 5]]])"},
      {"(x[:, n[1:3]], x[n[1:2], n[1:]], x[x > 3], x[:, n[:3] > 0])",
       "(float32[2, 2] [[2, 2], [5, 5]], float32[3] [5, 5, 5], float32[2] [4, 5], float32[2, 2] [[0, 2], [3, "
       "5]])"},
      {"torch.arange(8).view([2, 2, 2])[n[1:2], :, torch.tensor([0, 1, 0])]",
       "int64[3, 2] [[4, 6], [5, 7], [4, 6]]"},
      {"((x > 3).nonzero(), torch.one_hot(n[::2]), n.repeat_interleave(torch.tensor([0, 2, 1, 0])))",
       "(int64[2, 2] [[1, 1], [1, 2]], int64[2, 4] [[0, 0, 0, 1], [0, 0, 1, 0]], int64[3] [-1, -1, 2])"},
      {"x.t()[n[1:3]].stride()", "[2, 1]"},
  });
}

TEST(Indexing, WritesAndAccumulates) {
  expect_results({
      {"x[x > 3] = 9.0; x", "float32[2, 3] [[0, 1, 2], [3, 9, 9]]"},
      {"x[:, n[1:2]] = torch.tensor([[7.0], [8.0]]); x", "float32[2, 3] [[0, 1, 7], [3, 4, 8]]"},
      {"n.index_put([torch.tensor([0, 0, -1])], n[:3], True)", "int64[4] [5, -1, 2, 1]"},
      {"i = torch.tensor([0, 0, 2]); (n.scatter(0, i, 7), n.scatter_add(0, i, n), n.index_add(0, i, n[:3], "
       "alpha=2))",
       "(int64[4] [7, -1, 7, -1], int64[4] [5, -1, 4, -1], int64[4] [7, -1, 6, -1])"},
      {"i = torch.tensor([1, 1, 2]); (n.scatter_reduce(0, i, n, 'amin', include_self=False), "
       "n.scatter_reduce(0, i, n, 'mean'))",
       "(int64[4] [3, -1, 2, -1], int64[4] [3, 0, 2, -1])"},
  });
}

TEST(Indexing, ChecksEveryIndex) {
  expect_errors({
      {"x.index_select(1, n)", "index 3 is out of range"},
      {"x.gather(1, n[1:].view([1, 3]))", "index -1 is out of range"},
      {"x[:, n - 3]", "index -4 is out of range"},
      {"n.scatter(0, n * 2, 1)", "index 6 is out of range"},
      {"x.gather(0, torch.zeros([1, 4], dtype=torch.int64))", "must not be larger"},
      {"n.scatter(0, torch.tensor([0, 1]), n[:1])", "must not be larger"},
      {"x[n > 0]", "does not fit"},
      {"n[x]", "must be int64 or int32"},
  });
}

}  // namespace
}  // namespace rushlight::core
