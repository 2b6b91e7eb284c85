// Optimizers and losses.

#include "host.h"

namespace F = torch::nn::functional;
namespace optim = torch::optim;

namespace {

template <class Optimizer, class Options>
void train(const char* label, torch::jit::Module model, const Options& options) {
  std::vector<torch::Tensor> parameters;
  for (const torch::Tensor& parameter : model.parameters()) parameters.push_back(parameter);
  Optimizer optimizer(parameters, options);
  const torch::Tensor labels = torch::arange(6) % 3;
  std::vector<torch::Tensor> losses;
  for (int step = 0; step < 10; ++step, settle(model)) {
    optimizer.zero_grad(step % 2 == 0);
    const torch::Tensor loss = F::cross_entropy(model.forward({sample(6)}).toTensor(), labels);
    loss.backward();
    if (step == 3) torch::nn::utils::clip_grad_norm_(parameters, 0.01);
    if (step == 6) optimizer.param_groups()[0].options().set_lr(0.01);
    optimizer.step();
    losses.push_back(loss.detach());
  }
  show(label, torch::stack(losses));
  model.eval();
  std::stringstream saved;
  model.save(saved);
  show("saved", torch::jit::load(saved).forward({sample(1)}).toTensor());
}

void losses() {
  const torch::Tensor x = sample(2);
  const torch::Tensor y = sample(2, 1).sigmoid();
  const torch::Tensor classes = torch::tensor({2, 0});
  const torch::Tensor weight = torch::tensor({1.0, 2.0, 3.0});
  SHOW(F::mse_loss(x, y));
  SHOW(F::mse_loss(x, y, torch::kNone));
  SHOW(F::l1_loss(x, y, F::L1LossFuncOptions().reduction(torch::kSum)));
  SHOW(F::smooth_l1_loss(x, y, F::SmoothL1LossFuncOptions().beta(0.5)));
  SHOW(F::huber_loss(x, y, F::HuberLossFuncOptions().delta(0.5)));
  SHOW(F::binary_cross_entropy(x.sigmoid(), y, F::BinaryCrossEntropyFuncOptions().weight(weight)));
  SHOW(F::binary_cross_entropy_with_logits(x, y,
                                           F::BinaryCrossEntropyWithLogitsFuncOptions().pos_weight(weight)));
  SHOW(F::nll_loss(x, classes, F::NLLLossFuncOptions().ignore_index(0)));
  SHOW(F::cross_entropy(x, classes, F::CrossEntropyFuncOptions().weight(weight).label_smoothing(0.1)));
  SHOW(F::cross_entropy(x, y));
  SHOW(F::kl_div(x, y, F::KLDivFuncOptions().reduction(torch::kBatchMean)));
  FAILS(optim::SGD({x}, optim::SGDOptions(0.1).nesterov(true)));
  FAILS(optim::Adam({x.clone().requires_grad_() * 2}));
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const auto model = [&] { return torch::jit::load(model_path(arguments, "classifier")); };
  train<optim::SGD>("SGD", model(), optim::SGDOptions(0.2));
  train<optim::SGD>("momentum", model(),
                    optim::SGDOptions(0.1).momentum(0.9).dampening(0.1).weight_decay(0.01));
  train<optim::SGD>("Nesterov", model(), optim::SGDOptions(0.1).momentum(0.8).nesterov(true));
  train<optim::Adam>("Adam", model(), optim::AdamOptions(0.05).weight_decay(0.01));
  train<optim::Adam>("AMSGrad", model(), optim::AdamOptions(0.05).betas({0.8, 0.5}).eps(1e-4).amsgrad(true));
  train<optim::AdamW>("AdamW", model(), optim::AdamWOptions(0.05).weight_decay(0.1));
  losses();
}
