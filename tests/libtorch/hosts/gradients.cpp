// Gradients that the host asks for after the fact.

#include "host.h"

namespace {

using torch::autograd::grad;
using torch::jit::Module;

torch::Tensor first_weight(const Module& module) { return *module.parameters().begin(); }

/// Enough calls for Rushlight to stop recording, and then some that are differentiated: the first of those
/// has been deferred, and the last is compiled in both directions.
void in_every_way(const Module& module, const std::function<void(bool differentiates)>& step) {
  for (int call = 0; call < 14; ++call, settle(module)) step(false);
  for (int call = 0; call < 5; ++call, settle(module)) step(true);
}

void own_arithmetic() {
  const torch::Tensor x = torch::tensor({1.0, 2.0, 3.0}, torch::requires_grad());
  torch::Tensor y = x * x;
  y.retain_grad();
  y[0] = 5;
  y.slice(0, 1).mul_(x[0]);
  y.sum().backward({}, true);
  SHOW(x.grad());
  y.backward(torch::ones({3}));
  SHOW(x.grad());
  FAILS(y.sum().backward());
  x.mutable_grad() = torch::Tensor();
  const torch::Tensor slope = grad({x.pow(3).sum()}, {x}, {}, true, true)[0];
  SHOW(grad({slope.sum()}, {x})[0]);
  SHOW(x.grad());
  SHOW(grad({x.sum()}, {torch::ones({1}, torch::requires_grad())}, {}, false, false, true)[0]);
  FAILS(x.add_(1));
  FAILS(x.detach().sum().backward());
  const torch::Tensor factor = torch::ones({3});
  const torch::Tensor product = (x * factor).sum();
  factor[0] = 2;
  FAILS(product.backward());

  std::array<float, 2> memory{};
  torch::Tensor out = torch::from_blob(memory.data(), {2});
  const torch::Tensor detached = out.detach();
  const torch::Tensor second = out[1];
  std::move(out) = x.slice(0, 1) * 4;
  PRINT(memory[1]);
  SHOW(grad({out.sum() + detached.sum() + 2 * second}, {x})[0]);
}

void through_modules(Module net, Module other) {
  std::array<float, 3> memory{};
  int step = 0;
  in_every_way(net, [&](bool differentiates) {
    memory = {0.1F * static_cast<float>(++step), 0.2F, -0.3F};
    const torch::Tensor x = torch::from_blob(memory.data(), {1, 3}, torch::requires_grad());
    const torch::Tensor y = net.forward({x}).toTensor();
    if (!differentiates) return;
    PRINT(y[0][1].item<float>() > 0);
    for (int column = 0; column < 2; ++column)
      SHOW(grad({y.slice(1, column, column + 1)}, {x}, {torch::ones({1, 1})}, true)[0]);
  });
  in_every_way(other, [&](bool differentiates) {
    const torch::Tensor x = sample(1).requires_grad_();
    const torch::Tensor middle = torch::softmax(net.forward({x * 2}).toTensor(), 1);
    const torch::Tensor y = other.forward({torch::cat({middle, x.narrow(1, 0, 1)}, 1)}).toTensor();
    settle(net);
    if (!differentiates) return;
    y.square().sum().backward();
    SHOW(x.grad());
    SHOW(first_weight(net).grad()[0]);
  });
  in_every_way(net, [&](bool differentiates) {
    const auto both = net.run_method("both", sample(1)).toTuple()->elements();
    if (differentiates) SHOW(grad({both[1].toTensor() + both[0].toTensor().sum()}, {both[0].toTensor()})[0]);
  });
  in_every_way(net, [&](bool differentiates) {
    const torch::Tensor x = sample(1).requires_grad_();
    const std::vector<torch::Tensor> halves = net.run_method("halves", x).toTensorVector();
    if (differentiates) SHOW(grad({(halves[0] * halves[1]).sum()}, {x})[0]);
  });
  in_every_way(net, [&](bool differentiates) {
    const torch::Tensor x = sample(1).requires_grad_();
    const torch::Tensor y = net.run_method("repeated", x, 40).toTensor();
    if (differentiates) SHOW(grad({grad({y}, {x}, {}, true, true)[0].sum()}, {x})[0] * 1e3);
  });
}

/// Whatever happens between a call and its backward pass, the gradient is that of the call as it was made.
void after_changes(Module net) {
  const auto late_result = [&](const torch::Tensor& x) {
    for (int call = 0; call < 12; ++call) net.forward({x});
    return net.forward({x}).toTensor().sum();
  };
  const torch::Tensor x = sample(1).requires_grad_();
  torch::Tensor y = late_result(x);
  net.setattr("gain", 3.0);
  SHOW(grad({y}, {x})[0]);
  y = late_result(x);
  for (const torch::Tensor& parameter : net.parameters()) parameter.detach().mul_(2);
  FAILS(y.backward());
  for (const torch::Tensor& parameter : net.parameters()) parameter.mutable_grad() = torch::Tensor();
  first_weight(net).set_requires_grad(false);
  y = late_result(sample(1));
  first_weight(net).set_requires_grad(true);
  y.backward();
  SHOW(first_weight(net).grad());
  y = late_result(x);
  net = Module();
  SHOW(grad({y}, {x})[0]);
}

void through_state(Module recurrent) {
  for (int round = 0; round < 4; ++round) {
    recurrent.run_method("reset");
    const torch::Tensor first = sample(1, round)[0].requires_grad_();
    torch::Tensor y = recurrent.forward({first}).toTensor();
    for (int step = 0; step < 3; ++step, settle(recurrent))
      y = recurrent.forward({sample(1, step)[0]}).toTensor();
    y.sum().backward();
    SHOW(first.grad());
    SHOW(first_weight(recurrent).grad()[0]);
  }
}

void through_forces(Module potential) {
  in_every_way(potential, [&](bool differentiates) {
    c10::Dict<std::string, torch::Tensor> input;
    input.insert("positions", sample(2));
    const auto output = potential.forward({input}).toGenericDict();
    if (!differentiates) return;
    const torch::Tensor forces = output.at("forces").toTensor();
    (forces.square().sum() + output.at("energy").toTensor()).backward();
    SHOW(input.at("positions").grad());
    SHOW(first_weight(potential).grad()[0]);
  });
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const auto load = [&](const char* name) { return torch::jit::load(model_path(arguments, name)); };
  through_state(load("recurrent"));
  through_modules(load("net"), load("net"));
  after_changes(load("net"));
  through_forces(load("potential"));
  own_arithmetic();
}
