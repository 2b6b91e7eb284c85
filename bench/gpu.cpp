// Times the workloads of gpu_workloads.py on the first GPU, with their arguments already there.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <rushlight/rushlight.hpp>

#include "cuda/memory.h"

namespace {

using rushlight::core::cuda::Gpu;
using rushlight::core::cuda::StreamMemory;

constexpr size_t variants = 8;

/// The median of five rounds, after two that warm up. Each queues its calls and then waits for the GPU.
double microseconds(const rushlight::Method& method, std::vector<rushlight::Value> arguments,
                    const std::vector<rushlight::Value>& firsts, const StreamMemory& stream, int calls) {
  std::vector<double> rounds;
  for (size_t turn = 0; rounds.size() < 7;) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) {
      arguments[0] = firsts[turn++ % firsts.size()];
      method.call(arguments);
    }
    stream.synchronize();
    rounds.push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / calls);
  }
  std::sort(rounds.begin() + 2, rounds.end());
  return rounds[4];
}

void run(const std::string& path, int shrink) {
  rushlight::Options options;
  options.device = "cuda";
  options.background_compile = false;
  rushlight::Module module = rushlight::Module::load(path, options);
  const auto stream = std::make_shared<StreamMemory>(Gpu::open(0));
  const auto memory = stream->allocate(sizeof(float));
  const auto anchor = rushlight::Tensor::borrow_cuda(reinterpret_cast<float*>(memory->address()), {1});
  std::printf("%-16s%12s\n", "us a call", "rushlight");
  for (const std::string& maker : module.method_names()) {
    if (!maker.ends_with("_inputs")) continue;
    const std::string name = maker.substr(0, maker.rfind('_'));
    const rushlight::Value made = module.call(maker, {anchor, shrink});
    std::vector<rushlight::Value> arguments;
    while (arguments.size() < made.size()) arguments.push_back(made[arguments.size()]);
    std::vector<rushlight::Value> firsts;
    while (firsts.size() < variants) firsts.push_back(module.call(maker, {anchor, shrink})[0]);
    std::printf("%-16s%12.1f\n", name.c_str(),
                microseconds(module.method(name), arguments, firsts, *stream, std::max(200 / shrink, 1)));
    std::fflush(stdout);  // A time limit may end the run.
  }
  std::printf("host fallbacks: %lu\n", module.stats().host_fallbacks);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: gpu_bench gpu_workloads.py SHRINK");
  run(argv[1], std::max(std::stoi(argv[2]), 1));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
