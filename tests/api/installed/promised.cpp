// A program written against version 0.1 of the C++ interface. It must go on compiling and passing as it is:
// add to it, and change nothing.

#include <cstdio>
#include <cstdlib>
#include <rushlight/rushlight.hpp>

#define EXPECT(...) expect(__VA_ARGS__, __LINE__)

using namespace rushlight;

// A compiled host has these built in. One that changes needs a new soname.
#if defined(__GLIBCXX__) && defined(__LP64__)
static_assert(sizeof(Tensor) == 8 && sizeof(Value) == 16 && sizeof(Module) == 16 && sizeof(Method) == 24);
static_assert(sizeof(Recording) == 32 && sizeof(Gradients) == 48 && sizeof(Event) == 64);
static_assert(sizeof(Options) == 400 && sizeof(Stats) == 72 && sizeof(RngState) == 16);
#endif

namespace {

void expect(bool holds, int line) {
  if (holds) return;
  std::fprintf(stderr, "promised.cpp:%d failed\n", line);
  std::exit(1);
}

template <class Exception, class Work>
bool throws(const Work& work) try {
  work();
  return false;
} catch (const Exception&) {
  return true;
}

Module load(const std::string& script) {
  Options options;
  options.seed = 42;
  options.background_compile = false;
  return Module::load_from_memory(script.data(), script.size(), options);
}

void modules() {
  Module module = load("def forward(x): return torch.no_such_thing(x)");
  EXPECT(module.method_names()[0] == "forward" && module.missing_operators()[0] == "aten::no_such_thing");
  EXPECT(module.extra_files().empty() && module.parameters().empty());
  EXPECT(throws<Unsupported>([&] { module(Tensor::zeros({1})); }));
  EXPECT(throws<Error>([&] { module.set_attribute("absent", module.get_attribute("absent")); }));
  EXPECT(throws<std::runtime_error>([] { Module::load("absent.pt"); }));
  module.eval();
  module.clone().set_rng_state({7, 8});
  EXPECT(module.rng_state().seed == 42 && module.rng_state().offset == 0);
}

void nested_values() {
  Module module = load(
      "def f(d: Dict[str, List[int]], t: Tuple[bool, float]): return {'all': (d['k'][0], t[0], t[1], None)}");
  const Value result = module.call("f", {Value::dict({{"k", Value::list({42})}}), Value::tuple({true, 0.5})});
  const Value all = result.at("all");
  EXPECT(result.kind() == Value::Kind::Dict && result.key(0).to_string() == "all" && all.size() == 4);
  EXPECT(all[0].to_int() == 42 && all[1].to_bool() && all[2].to_double() == 0.5 && all[3].is_none());
}

void tensors() {
  const Module module = load("def forward(x: Tensor, gain: float = 2.0) -> Tensor: return x * gain");
  const Method forward = module.method("forward");
  const double columns[] = {1, 4, 2, 5, 3, 6};
  const Tensor x = Tensor::borrow(columns, {2, 3}, {1, 2});
  double rows[6] = {};
  forward.prepare({x});
  forward.call_into({x}, {Tensor::borrow(rows, {2, 3})});
  EXPECT(rows[1] == 4 && module.stats().optimized_calls == 1);
  const Tensor y = forward(x, 3).to_tensor();
  EXPECT(y.dtype() == DType::Float64 && y.sizes()[1] == 3 && y.numel() == 6 && !y.cuda_device());
  EXPECT(y.contiguous().data<double>()[1] == 6 &&
         y.permute({1, 0}).reshape({-1}).to(DType::Float32).data<float>()[1] == 12);
}

void operators_and_gradients() {
  const auto square = [](Span<Value> arguments) {
    Tensor x = arguments[0].to_tensor().clone();
    *x.mutable_data<float>() *= *x.data<float>();
    return Value(x);
  };
  register_operator("lib::square(Tensor x) -> Tensor", square, {{"x", "2 * grad * x"}}, "empty_like(x)");
  const float three = 3;
  const Tensor x = Tensor::borrow(&three, {});
  const Recording recording = load("def f(x): return ops.lib.square(x)").method("f").vjp({x});
  const Gradients gradients = recording.backward({x});
  EXPECT(*recording.result().to_tensor().data<float>() == 9 &&
         *gradients.inputs[0].to_tensor().data<float>() == 18);
}

void explanations() {
  Module module = load("def forward(x: Tensor) -> Tensor: return x * 2");
  const Tensor x = Tensor::zeros({3});
  EXPECT(!module.explain().empty() && !module.method("forward").explain({x}).empty());
  module(x);
  EXPECT(module.compiled_calls() == 1);
}

}  // namespace

int main() {
  modules();
  nested_values();
  tensors();
  operators_and_gradients();
  explanations();
}
