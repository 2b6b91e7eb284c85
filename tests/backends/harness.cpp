#include "tests/backends/harness.h"

#include <cmath>
#include <limits>
#include <sstream>

#include "cuda/backend.h"
#include "operators/elementwise/copy.h"
#include "profiler/executor.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

std::string class_source(const std::string& methods, const Attributes& attributes) {
  std::string text = "class Test(Module):\n";
  for (const auto& [name, value] : attributes) {
    text += fmt::format("  {} : {}\n", name, value.is_tensor() ? "Tensor" : to_string(*type_of(value)));
  }
  std::istringstream lines(methods);
  bool is_in_class = true;  // Plain functions may follow the methods.
  for (std::string line; std::getline(lines, line);) {
    is_in_class &= !line.starts_with("def ") || line.find("self") != std::string::npos;
    if (is_in_class && line.starts_with("def ")) line.insert(line.find("self") + 4, ": __torch__.Test");
    text += (is_in_class ? "  " : "") + line + "\n";
  }
  return text;
}

class Comparison {
 public:
  explicit Comparison(double tolerance) : tolerance_(tolerance) {}

  std::string compare(const Value& got, const Value& wanted) {
    if (got.tag() != wanted.tag()) return differs(got, wanted);
    if (got.is_tensor()) return compare_tensors(got, wanted);
    if (got.is(Value::Tag::Float)) return same_number(got.real(), wanted.real()) ? "" : differs(got, wanted);
    if (got.counted() == nullptr || got.is(Value::Tag::String))
      return identical(got, wanted) ? "" : differs(got, wanted);
    if (!got.is(Value::Tag::Tuple) && !pairs_up(got.counted(), wanted.counted()))
      return "the containers' identities differ";
    if (children_of(got).size() != children_of(wanted).size()) return differs(got, wanted);
    for (size_t index = 0; index < children_of(got).size(); ++index) {
      const std::string found = compare(children_of(got)[index], children_of(wanted)[index]);
      if (!found.empty()) return fmt::format("[{}] {}", index, found);
    }
    return "";
  }

 private:
  static std::string differs(const Value& got, const Value& wanted) {
    return describe(got) + " should be " + describe(wanted);
  }

  bool same_number(double a, double b) const {
    if (std::abs(a - b) < tolerance_ * (1 + std::abs(b))) return true;
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  }

  bool pairs_up(const void* got, const void* wanted) {
    return forward_.try_emplace(got, wanted).first->second == wanted &&
           backward_.try_emplace(wanted, got).first->second == got;
  }

  std::string compare_tensors(const Value& got, const Value& wanted) {
    const Tensor& a = got.tensor();
    const Tensor& b = wanted.tensor();
    if (a.layout() != b.layout())
      return differs(got, wanted) + ", with the strides " + to_string(b.strides());
    if (!pairs_up(&a, &b) || !pairs_up(&a.storage(), &b.storage()) || a.offset() != b.offset())
      return "the aliasing differs";
    const TensorRef flat_a = contiguous_copy(a, a.dtype());
    const TensorRef flat_b = contiguous_copy(b, a.dtype());
    for (int64_t index = 0; index < a.numel(); ++index) {
      const int64_t at = index * element_size(a.dtype());
      const std::string found =
          compare(read_element(flat_a->data() + at, a.dtype()), read_element(flat_b->data() + at, a.dtype()));
      if (!found.empty()) return fmt::format("element {} of {}: {}", index, describe(got), found);
    }
    return "";
  }

  double tolerance_;
  std::unordered_map<const void*, const void*> forward_, backward_;
};

template <class Draw>
TensorRef drawn(DType dtype, const Shape& sizes, Draw draw) {
  std::vector<double> numbers(Layout::contiguous(dtype, sizes).numel());
  for (double& number : numbers) number = draw();
  return tensor_of(dtype, sizes, numbers);
}

}  // namespace

TestModule::TestModule(const std::string& methods, const Attributes& attributes, EngineOptions options) {
  const auto source = std::make_shared<Source>(Source{"test.py", class_source(methods, attributes), nullptr});
  program_ = std::make_shared<Program>(
      [=](std::string_view name) { return name == "__torch__" ? source : nullptr; }, 10);
  program_->set_constants({});
  options.verify = true;
  use_gpu(options.gpu);
  engine_ = std::make_shared<Engine>(std::move(options));
  const TypePtr type = program_->find_class("__torch__.Test");
  const Value object = Ref<Object>::make(type, type->fields.size());
  for (const auto& [name, value] : attributes) object.object().initialize(*type->find_field(name), value);
  root_ = copy_of(object);
  freeze_state(root_, epoch_);
}

void TestModule::use_gpu(std::optional<int> gpu) {
  if (gpu) context_.accelerator = make_cuda_accelerator(*gpu);
}

std::unique_ptr<TestModule> TestModule::clone() const {
  std::unique_ptr<TestModule> copy(new TestModule);
  copy->program_ = program_;
  copy->engine_ = engine_;
  if (context_.accelerator) copy->use_gpu(context_.accelerator->device());
  copy->epoch_ = std::make_shared<Epoch>(*epoch_);
  copy->root_ = clone_state(root_, *epoch_, copy->epoch_);
  return copy;
}

const Function& TestModule::function(std::string_view method) const {
  return *root_.object().type()->find_method(method);
}

Value TestModule::call(Values arguments, std::string_view method) {
  arguments.insert(arguments.begin(), root_);
  const Counters before = counters();
  const Pool::Scope scope(&context_.pool);
  Value result = engine_->method(function(method)).call(span_of(arguments), context_);
  engine_->toolchain().monitor.deliver();
  for (const auto counter :
       {&Counters::optimized_calls, &Counters::guard_failures, &Counters::kernel_launches,
        &Counters::interpreted_ops, &Counters::host_fallbacks, &Counters::specialized_runs}) {
    last_.*counter = counters().*counter - before.*counter;
  }
  return result;
}

Value TestModule::warm_up(const Values& arguments) {
  for (int run = 0; run < EngineOptions{}.profile_runs; ++run) call(copy_of(arguments));
  return call(copy_of(arguments));
}

uint64_t TestModule::sum_over_plans(uint64_t (*count)(const Plan&)) const {
  uint64_t sum = 0;
  engine_->method(function()).visit_executors([&](const Executor& executor) {
    executor.visit_plans([&](const Plan& plan) { sum += count(plan); });
  });
  return sum;
}

uint64_t TestModule::calls_with_varying_sizes() const {
  return sum_over_plans([](const Plan& plan) { return plan.has_varying_sizes ? uint64_t{plan.calls} : 0; });
}

uint64_t TestModule::misses() const {
  return sum_over_plans([](const Plan& plan) { return uint64_t{plan.misses}; });
}

std::string TestModule::graph(std::string_view stage) {
  return engine_->method(function()).graph_text(stage);
}

std::vector<PassRecord> TestModule::passes() const {
  std::vector<PassRecord> records;
  engine_->method(function()).visit_executors([&](const Executor& executor) {
    executor.visit_plans([&](const Plan& plan) { records = plan.passes; });
  });
  return records;
}

EngineOptions interpreted() {
  EngineOptions options;
  options.optimize = false;
  return options;
}

TensorRef tensor_of(DType dtype, const Shape& sizes, const std::vector<double>& numbers) {
  const TensorRef wide = Tensor::empty(DType::F64, sizes);
  ensure(wide->numel() == std::ssize(numbers), "a test's numbers do not fill its tensor");
  std::copy(numbers.begin(), numbers.end(), wide->edit<double>());
  return contiguous_copy(*wide, dtype);
}

TensorRef exact_values(DType dtype, const Shape& sizes, std::mt19937& random) {
  return drawn(dtype, sizes, [&] { return static_cast<double>(random() % 65) / 8 - 4; });
}

TensorRef awkward_values(DType dtype, const Shape& sizes, std::mt19937& random) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const std::vector<double> special{std::nan(""), infinity, -infinity, 0.0,  -0.0, 1,  -1,
                                    1e-42,        3e7,      -1e30,     88.5, -103, 0.5};
  return drawn(dtype, sizes, [&] {
    if (random() % 6 == 0) return special[random() % special.size()];
    return std::normal_distribution<>(0, is_floating(dtype) ? 3 : 40)(random);
  });
}

std::vector<double> numbers_of(const Value& tensor) {
  const TensorRef wide = contiguous_copy(tensor.tensor(), DType::F64);
  return {wide->data<double>(), wide->data<double>() + wide->numel()};
}

Value copy_of(const Value& value) { return clone_state(value, Epoch(), nullptr); }

Values copy_of(const Values& values) { return copy_of(make_list(values)).list().items(); }

testing::AssertionResult indistinguishable(const Value& got, const Value& wanted, double tolerance) {
  const std::string found = Comparison(tolerance).compare(got, wanted);
  return found.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << found;
}

uint64_t check_compiled(const std::string& methods, const Values& arguments, const Attributes& attributes) {
  uint64_t launches = 0;
  for (const EngineOptions& target : compiled_targets()) {
    TestModule reference(methods, attributes, interpreted());
    TestModule module(methods, attributes, target);
    for (int call = 0; call <= target.profile_runs; ++call) {
      EXPECT_TRUE(indistinguishable(module.call(copy_of(arguments)), reference.call(copy_of(arguments))))
          << target.isa << ", call " << call << "\n"
          << methods;
    }
    EXPECT_EQ(module.last().optimized_calls, 1) << module.graph();
    EXPECT_EQ(module.last().interpreted_ops, 0) << module.graph();
    EXPECT_EQ(module.counters().host_fallbacks, 0) << methods;
    launches = module.last().kernel_launches;
  }
  return launches;
}

Value outcome(TestModule& module, const Values& given) {
  const Values arguments = copy_of(given);
  Value result;
  try {
    result = module.call(arguments);
  } catch (const Error& error) {
    result = error.what();
  }
  return copy_of(make_tuple_value({result, make_list(arguments), module.root()}));
}

std::string returning(const std::string& expression) {
  return "def forward(self, x: Tensor, y: Tensor):\n  return " + expression + "\n";
}

size_t count_of(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace rushlight::core
