// Google Benchmark for generated kernels, the interpreter and the compiler.

#include <benchmark/benchmark.h>

#include <rushlight/benchmark.hpp>
#include <string>
#include <vector>

namespace {

using rushlight::Module;
using rushlight::Options;
using rushlight::Value;

Module load(const std::string& source, const Options& options = {}) {
  return Module::load_from_memory(source.data(), source.size(), options);
}

/// One step of a program: what `forward(a, b)` does, and how its arguments are made.
struct Workload {
  std::string name;
  std::string body;
  std::string arguments;
  double flops = 0;

  std::string source() const { return "def forward(a: Tensor, b: Tensor):\n  " + body + "\n"; }

  std::vector<Value> make_arguments() const {
    const Value pair = load("def forward():\n  return " + arguments + "\n")();
    return {pair[0], pair[1]};
  }
};

const Workload recurrence{
    "recurrence", "h = a[0]\n  for t in range(a.size(0)):\n    h = torch.tanh(h @ b + a[t])\n  return h",
    "torch.randn([100, 32]), torch.randn([32, 32])"};
const Workload attention{"attention", "return torch.scaled_dot_product_attention(a, b, b)",
                         "torch.randn([8, 256, 64]), torch.randn([8, 256, 64])", 4.0 * 8 * 256 * 256 * 64};
const Workload small_steps{"small_steps", "for _ in range(50):\n    a = torch.relu(a * b + 1)[:]\n  return a",
                           "torch.randn([16]), torch.randn([16])"};

std::vector<Workload> kernels() {
  return {
      {"matmul", "return a @ b", "torch.randn([512, 512]), torch.randn([512, 512])", 2.0 * 512 * 512 * 512},
      {"matmul_transposed", "return a @ b.t()", "torch.randn([200, 4000]), torch.randn([300, 4000])",
       2.0 * 200 * 300 * 4000},
      {"matvec", "return a @ b", "torch.randn([256]), torch.randn([256, 256])", 2.0 * 256 * 256},
      {"small_products", "return torch.bmm(a, b)", "torch.randn([1000, 3, 5]), torch.randn([1000, 5, 16])",
       2.0 * 1000 * 3 * 5 * 16},
      {"convolution", "return torch.conv2d(a, b, None, [1], [1])",
       "torch.randn([1, 64, 32, 32]), torch.randn([64, 64, 3, 3])", 2.0 * 64 * 64 * 9 * 32 * 32},
      {"depthwise", "return torch.conv2d(a, b, None, [1], [1], [1], 96)",
       "torch.randn([1, 96, 32, 32]), torch.randn([96, 1, 3, 3])", 2.0 * 96 * 9 * 32 * 32},
      attention,
      {"layer_norm", "return torch.layer_norm(a, [768], b, b)",
       "torch.randn([512, 768]), torch.randn([768])"},
      {"softmax", "return torch.softmax(a + b, -1)", "torch.randn([512, 1000]), torch.randn([1000])"},
      {"gelu_dropout", "return torch.dropout(torch.gelu(a + b), 0.1, True)",
       "torch.randn([256, 1024]), torch.randn([1024])"},
      {"gather_scatter", "return torch.zeros_like(a).index_add(0, b[0], a[b[1]])",
       "torch.randn([500, 32]), torch.randint(500, [2, 8000])"},
      recurrence,
  };
}

void time_kernel(benchmark::State& state, const Workload& workload) {
  Options options;
  options.threads = static_cast<int>(state.range(0));
  rushlight::time_calls(state, load(workload.source(), options), workload.make_arguments());
  if (workload.flops > 0)
    state.counters["flops"] = {workload.flops, benchmark::Counter::kIsIterationInvariantRate};
}

void time_interpreter(benchmark::State& state, const Workload& workload) {
  Options options;
  options.tier = "interpreter";
  const Module module = load(workload.source(), options);
  const std::vector<Value> arguments = workload.make_arguments();
  for ([[maybe_unused]] auto iteration : state) module.method("forward").call(arguments);
}

/// From source to machine code, with the profiled calls that lie between.
void time_compiler(benchmark::State& state, const Workload& workload) {
  const std::vector<Value> arguments = workload.make_arguments();
  for ([[maybe_unused]] auto iteration : state) load(workload.source()).method("forward").prepare(arguments);
}

}  // namespace

int main(int count, char** words) {
  const auto add = [](const char* group, auto time, const Workload& workload) {
    return benchmark::RegisterBenchmark((group + workload.name).c_str(), time, workload)
        ->Unit(benchmark::kMicrosecond)
        ->UseRealTime();
  };
  for (const Workload& workload : kernels())
    add("kernel/", time_kernel, workload)->ArgName("threads")->Arg(1)->Arg(2);
  for (const Workload& workload : {small_steps, recurrence}) add("interpreter/", time_interpreter, workload);
  for (const Workload& workload : {small_steps, recurrence, attention})
    add("compiler/", time_compiler, workload);
  benchmark::Initialize(&count, words);
  if (benchmark::ReportUnrecognizedArguments(count, words)) return 2;
  benchmark::RunSpecifiedBenchmarks();
}
