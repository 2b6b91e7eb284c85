// Making, indexing, computing with and printing tensors.

#include "host.h"

using namespace torch::indexing;

namespace {

void making() {
  std::vector<double> numbers{1, 2, 3, 4, 5, 6};
  const auto doubles = torch::TensorOptions().dtype(torch::kFloat64).device(torch::kCPU);
  const torch::Tensor wrapped = torch::from_blob(numbers.data(), {2, 3}, doubles);
  numbers[1] = 20;
  SHOW(wrapped);
  SHOW(torch::from_blob(numbers.data(), {3, 2}, {1, 3}, torch::kDouble));
  int deleted = 0;
  PRINT(torch::from_blob(
            numbers.data(), {6}, [&](void*) { ++deleted; }, doubles)
            .slice(0, 2)
            .size(0));
  PRINT(deleted);
  SHOW(torch::tensor(numbers));
  SHOW(torch::tensor({{1, 2}, {3, 4}}));
  SHOW(torch::tensor({7}));
  SHOW(torch::tensor(7));
  SHOW(torch::tensor({true, false}));
  PRINT(torch::tensor(0.1, doubles).item<double>() == 0.1);
  SHOW(torch::zeros(3, torch::dtype(torch::kBool)));
  SHOW(torch::full({2}, 3));
  SHOW(torch::full_like(wrapped, 2.5, torch::kFloat));
  SHOW(torch::arange(1, 4, torch::kInt32));
  SHOW(torch::linspace(0, 1, 3));
  SHOW(torch::eye(2, doubles));
  SHOW(torch::hann_window(4, doubles));
  PRINT(torch::randint(5, {2}).dtype());
  PRINT(torch::randn({2, 3}, doubles).dtype());
  PRINT(wrapped.device());
  PRINT(torch::Device("cuda:1").index() + 0);
  PRINT(wrapped.strides());
  PRINT(wrapped.nbytes());
  PRINT(wrapped.t().is_contiguous());
  PRINT(wrapped.to(torch::kDouble).is_same(wrapped));
  PRINT(wrapped.to(torch::kDouble, false, true).is_alias_of(wrapped));
  PRINT(torch::Tensor().numel());
  PRINT(static_cast<float>(wrapped.to(torch::kHalf).data_ptr<at::Half>()[1]));
  FAILS(wrapped.data_ptr<float>());
  FAILS(wrapped.item<double>());
  FAILS(torch::tensor(300).item<int8_t>());
  FAILS(torch::Tensor() + 1);
  FAILS(wrapped.size(2));
}

void indexing() {
  torch::Tensor t = torch::zeros({3, 4});
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 4; ++j) t[i][j] = 4 * i + j;
  }
  auto elements = t.accessor<float, 2>();
  elements[0][0] = elements[2][3] + 0.5F;
  PRINT(t[-1][1].item<double>());
  SHOW(t[torch::tensor(1)]);
  SHOW(t.index({Slice(1, None), Slice(None, None, 2)}));
  SHOW(t.index({"...", -1, None}));
  SHOW(t.index({t > 8}));
  SHOW(t.index({Slice(), torch::tensor({3, 0})}));
  SHOW(t.index({torch::tensor({0, 2}), 1}));
  SHOW(t.index({true, 0}));
  SHOW(t.view({3, 2, 2}).index({t.sum(1) > 20, Slice(), torch::tensor({0, 1})}));
  SHOW(t.index_put_({0, Slice(1, 3)}, -1));
  SHOW(t.index_put_({torch::tensor({1, 2}), Ellipsis}, torch::ones({1, 1, 4})));
  t[1] = torch::arange(4);
  t[2] = 2.5;
  t[0][1] += 3;
  SHOW(t);
  torch::Tensor counts = torch::zeros({2}, torch::kLong);
  counts[0] = 2.9;
  counts[1] = true;
  SHOW(counts);
  FAILS(t[3]);
  FAILS(t[0][0] = 1e300);
  FAILS(t.index({0, 0, 0}));
}

void computing() {
  const torch::Tensor x = sample(2);
  const torch::Tensor n = torch::tensor({3, 1, 2, 1});
  SHOW(2 - x / 4 + x * x);
  SHOW(1 / (-x + 2));
  SHOW((n % 2 == 1) & ~(n > 2));
  SHOW(n / 2);
  SHOW(torch::div(n, 2, "floor"));
  SHOW(x.sum({0}, true));
  SHOW(x.mean(1));
  SHOW(x.std(0));
  SHOW(x.norm(2, 1));
  SHOW(x.clamp(-0.5, 0.5));
  SHOW(std::get<1>(x.max(1)));
  SHOW(std::get<0>(n.sort(0, true)));
  SHOW(std::get<1>(n.sort(true, 0, false)));
  SHOW(torch::argsort(n, true, 0, true));
  SHOW(torch::cat({x, x.flip({1})}, 1));
  SHOW(torch::stack(torch::split_with_sizes(x, {1, 1})));
  SHOW(torch::where(x > 0, x, 0));
  SHOW(x.matmul(x.t()).inverse());
  SHOW(std::get<0>(torch::linalg_eigh(x.mm(x.t()))));
  SHOW(torch::einsum("ij,kj->ik", {x, x}));
  SHOW(torch::softmax(x, -1));
  SHOW(torch::bincount(n));
  SHOW(torch::nonzero(n == 1));
  SHOW(n.repeat_interleave(2).cumsum(0));
  SHOW(torch::zeros({4}).scatter_reduce_(0, n, torch::ones({4}), "sum"));
  SHOW(torch::max_pool2d(x.view({1, 1, 2, 3}), 2));
  SHOW(torch::conv1d(x.unsqueeze(0), torch::ones({1, 2, 2})));
  SHOW(x.clone().unsqueeze_(0).relu_());
  torch::Tensor out = torch::empty({2, 3});
  SHOW(torch::mul_out(out, x, x));
  PRINT(torch::allclose(out, x.pow(2)));
  FAILS(x + torch::ones({4}));
  torch::manual_seed(3);
  const torch::Tensor first = torch::rand({4});
  PRINT(first.equal(torch::rand({4})));
  torch::manual_seed(3);
  PRINT(first.equal(torch::rand({4})));
}

void printing() {
  const torch::Tensor x = torch::arange(6, torch::kDouble) / 8 - 0.25;
  for (const torch::Tensor& tensor :
       {x[0], x, x * 80, x * 1e7 + 0.5, x / 1e3, (x * 1e12).round(), x.pow(20) + 1e-3, x.pow(20) * 1e6 + 0.5,
        x / 0, x > 0, x.view({2, 3}).to(torch::kFloat), x.view({2, 3}) / 1e3 + 1e-4, x.view({1, 2, 1, 3}),
        x.view({1, 2, 3}) / 1e3 + 1e-4, torch::arange(4).view({2, 2}), torch::zeros({0, 3}), torch::Tensor()})
    std::cout << tensor << "\n\n";
}

}  // namespace

int main() {
  making();
  indexing();
  computing();
  printing();
}
