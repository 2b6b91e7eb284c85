#include <gtest/gtest.h>

#include "tests/operators/snippets.h"

namespace rushlight::core {
namespace {

TEST(Views, HavePyTorchsStrides) {
  expect_results({
      {"(x.t().stride(), x.unsqueeze(1).stride(), x[:, ::2].stride(), x.expand([1, 2, 3]).stride(), "
       "x[:1].expand([4, 3]).stride())",
       "([1, 3], [3, 3, 1], [3, 2], [6, 3, 1], [0, 1])"},
      {"(x.t().view([3, 1, 2]).stride(), x[:, :0].view([0, 5]).stride(), x.view([1, 6, 1]).squeeze().size())",
       "([1, 6, 3], [5, 1], [6])"},
      {"x.diagonal(1)", "float32[2] [1, 5]"},
      {"n.unfold(0, 2, 2)", "int64[2, 2] [[3, -1], [2, -1]]"},
      {"(x.split(2, 1), n.chunk(3), n.tensor_split(3))",
       "([float32[2, 2] [[0, 1], [3, 4]], float32[2, 1] [[2], [5]]], [int64[2] [3, -1], int64[2] [2, -1]], "
       "[int64[2] [3, -1], int64[1] [2], int64[1] [-1]])"},
      {"x.view([1, 2, 3]).movedim(0, -1).size()", "[2, 3, 1]"},
      {"x.as_strided([2, 2], [1, 1], 2)", "float32[2, 2] [[2, 3], [3, 4]]"},
  });
}

TEST(Views, RejectWhatWouldLeaveTheirInput) {
  expect_errors({
      {"x.view([4, -1])", "does not fit the 6 elements"},
      {"x.t().view([6])", "use reshape"},
      {"x.narrow(1, 2, 2)", "do not lie within dimension 1"},
      {"x.select(0, 2)", "out of range"},
      {"x.expand([3, 3])", "cannot be expanded"},
      {"x.permute([0, 0])", "each dimension"},
      {"x.split([1, 1], 1)", "must add up"},
      {"x.unfold(1, 4, 1)", "do not fit"},
      {"x.as_strided([7], [1])", "does not fit its storage"},
      {"x.expand([4611686018427387904, 2, 3])", "no tensor can have the shape"},
  });
}

TEST(Reshaping, CopiesOnlyWhereItMust) {
  expect_results({
      {"x.reshape([6]).zero_(); x", "float32[2, 3] [[0, 0, 0], [0, 0, 0]]"},
      {"x.t().reshape([6]).zero_(); x", "float32[2, 3] [[0, 1, 2], [3, 4, 5]]"},
      {"(x.contiguous() is x, x.to(torch.float32) is x, x.to(torch.float32, False, True) is x, n.flatten() "
       "is n)",
       "(True, True, False, True)"},
      {"(x.t().clone().stride(), x.t().to(torch.int32).stride(), x.t()[::2].clone().stride(), "
       "x.t().contiguous().stride())",
       "([1, 3], [1, 3], [1, 2], [2, 1])"},
      {"y = torch.ones([2, 3, 4, 5]).contiguous(memory_format=torch.channels_last); (y.stride(), "
       "torch.cat([y, y], 1).stride())",
       "([60, 1, 15, 3], [120, 1, 30, 6])"},
      {"x.to(torch.device('cuda')) is x", "True"},
  });
}

TEST(Reshaping, InPlaceIsSeenByEveryHolder) {
  expect_results({
      {"y = x; x.t_(); x.unsqueeze_(0); y", "float32[1, 3, 2] [[[0, 3], [1, 4], [2, 5]]]"},
      {"x.resize_([2, 2]); x", "float32[2, 2] [[0, 1], [2, 3]]"},
      {"y = x[0]; x.resize_([3, 3]); x.fill_(1); y", "float32[3] [1, 1, 1]"},
      {"out = torch.empty([0]); torch.add(n, n, out=out); out", "float32[4] [6, -2, 4, -2]"},
  });
}

}  // namespace
}  // namespace rushlight::core
