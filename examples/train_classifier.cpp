// Trains classifier.py by gradient descent, and prints the loss every 20 steps.

#include <cinttypes>
#include <cstdio>
#include <rushlight/rushlight.hpp>

namespace {

constexpr int steps = 600;
constexpr float learning_rate = 0.25F;

void descend(rushlight::Tensor weight, const rushlight::Tensor& gradient) {
  auto* elements = weight.mutable_data<float>();
  const auto* slopes = gradient.data<float>();
  for (int64_t index = 0; index < weight.numel(); ++index) elements[index] -= learning_rate * slopes[index];
}

void train(const std::string& path, double dropout) {
  rushlight::Options options;
  options.seed = 1;
  options.background_compile = false;
  rushlight::Module model = rushlight::Module::load(path, options);
  const rushlight::Value data = model.call("spirals", {192});
  const rushlight::Value weights = model.call("initial_weights", {32});
  const rushlight::Method loss = model.method("loss");
  const float one = 1;
  for (int step = 0; step <= steps; ++step) {
    const rushlight::Recording call = loss.vjp({weights, data[0], data[1], dropout}, {{0}});
    const rushlight::Value gradients = call.backward({rushlight::Tensor::borrow(&one, {})}).inputs[0];
    for (size_t index = 0; index < weights.size(); ++index)
      descend(weights[index].to_tensor(), gradients[index].to_tensor());
    if (step % 20 == 0) std::printf("%d %.6f\n", step, *call.result().to_tensor().data<float>());
  }
  const rushlight::Stats stats = model.stats();
  std::fprintf(stderr, "%" PRIu64 " of %" PRIu64 " calls ran optimized, in %" PRIu64 " versions\n",
               stats.optimized_calls, stats.calls, stats.versions);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: train_classifier classifier.py DROPOUT");
  train(argv[1], std::stod(argv[2]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
