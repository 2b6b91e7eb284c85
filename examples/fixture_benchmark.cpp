// Times a module from a Google Benchmark fixture.

#include <benchmark/benchmark.h>

#include <rushlight/benchmark.hpp>

namespace {

constexpr std::string_view script = "def forward(x: Tensor): return torch.softmax(x * 2, -1)";

struct Softmax : benchmark::Fixture {
  rushlight::Module module = rushlight::Module::load_from_memory(script.data(), script.size());
};

BENCHMARK_DEFINE_F(Softmax, Rows)(benchmark::State& state) {
  rushlight::time_calls(state, module, {rushlight::Tensor::zeros({state.range(0), 64})});
}
BENCHMARK_REGISTER_F(Softmax, Rows)->Arg(1)->Arg(256);

}  // namespace

BENCHMARK_MAIN();
