// The passes in passes/lower/buffers, on programs like the layers of graph networks.

#include <gmock/gmock.h>

#include <cstdlib>
#include <regex>

#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

constexpr int64_t graph_nodes = 5;
constexpr int64_t graph_features = 24;

/// A random program over the features `x` of nodes, those of edges `y`, and the edges' ends `i` and `j`.
class MessagePassing {
 public:
  MessagePassing(std::mt19937& random, bool takes_gradients) : random_(random), writes_(!takes_gradients) {
    if (takes_gradients) source += "  x = x.detach().requires_grad_()\n  y = y.detach().requires_grad_()\n";
    source += "  v0 = x.index_select(0, i)\n  v1 = y * 1\n";
    widths_ = {graph_features, graph_features};
    for (int64_t steps = 3 + below(8); steps > 0; --steps) add_step();
    const std::string total = fmt::format("summed(v{}, j)", widths_.size() - 1);
    if (takes_gradients) {
      source += fmt::format(
          "  t = {}\n  return torch.autograd.grad([(t * t).sum() + (v{} * 2).sum()], [x, y], "
          "allow_unused=True)\n",
          total, any());
    } else {
      source += fmt::format("  return {}, v{} + 0\n", total, any());
    }
    source =
        "def summed(self, v: Tensor, j: Tensor):\n"
        "  return torch.zeros([5, v.size(1)], dtype=v.dtype).index_add(0, j, v)\n" +
        with_self(source);
  }

  std::string source = "def forward(self, x: Tensor, y: Tensor, i: Tensor, j: Tensor):\n";

 private:
  static std::string with_self(std::string text) {
    for (size_t at = 0; (at = text.find("summed(", at)) != std::string::npos; at += 12)
      text.insert(at, "self.");
    return text;
  }

  int64_t below(int64_t count) { return static_cast<int64_t>(random_() % count); }
  int64_t any() { return below(2) == 0 ? std::ssize(widths_) - 1 : below(std::ssize(widths_)); }

  /// Neighbouring columns of some value. Their borders often meet those of others.
  std::string columns(int64_t count) {
    int64_t value = any();
    if (widths_[value] < count) value = below(2);
    const int64_t grain = below(3) == 0 ? 1 : 4;
    const int64_t first = below((widths_[value] - count) / grain + 1) * grain;
    return fmt::format("v{}[:, {}:{}]", value, first, first + count);
  }

  void define(int64_t width, const std::string& expression) {
    source += fmt::format("  v{} = {}\n", widths_.size(), expression);
    widths_.push_back(width);
  }

  void add_step() {
    const int64_t value = any();
    const int64_t width = widths_[value];
    const int64_t other = any();
    const std::string four = columns(4);
    const std::string eight = columns(8);
    switch (below(writes_ ? 13 : 10)) {
      case 0: return define(12, fmt::format("({}[:, :, None] * {}[:, None]).flatten(1)", four, columns(3)));
      case 1: return define(width + widths_[other], fmt::format("torch.cat([v{}, v{}], 1)", value, other));
      case 2: return define(16, fmt::format("torch.cat([{0} * 2, {1}, {0} - 1], 1)", four, eight));
      case 3: return define(width, fmt::format("summed(v{}, j).index_select(0, i)", value));
      case 4: return define(width, fmt::format("v{} / 2", value));
      case 5: return define(8, fmt::format("{} + {}", eight, columns(8)));
      case 6:
        return define(4,
                      fmt::format("({}.unflatten(1, [4, 3]) * {}[:, :, None]).sum([2])", columns(12), four));
      case 7: return define(8, fmt::format("torch.stack([{}, {}], 2).flatten(1)", four, columns(4)));
      case 8: return define(width + 7, fmt::format("torch.constant_pad_nd(v{}, [4, 3], 0.5)", value));
      case 9: return define(width, fmt::format("v{}.flip([{}])", value, below(2)));
      case 10: source += fmt::format("  {}.add_({}.clone())\n", four, columns(4)); return;
      case 11: source += fmt::format("  {}.fill_(0.25)\n", eight); return;
      default: source += fmt::format("  {}[:, 4:12].mul_(0.5)\n", below(2) == 0 ? "x" : "y");
    }
  }

  std::mt19937& random_;
  bool writes_;
  Shape widths_;
};

Values graph_with(int64_t edges, DType dtype, std::mt19937& random) {
  const auto ends = [&] {
    std::vector<double> numbers(edges);
    for (double& number : numbers) number = static_cast<double>(random() % graph_nodes);
    return tensor_of(DType::I64, {edges}, numbers);
  };
  return {exact_values(dtype, {graph_nodes, graph_features}, random),
          exact_values(dtype, {edges, graph_features}, random), ends(), ends()};
}

EngineOptions forwarding_everything(EngineOptions options, int threads) {
  options.forwarded_elements = 0;
  options.slice_bytes = 512;
  options.slice_cycles = 100;
  options.threads = threads;
  return options;
}

TEST(MessagePassing, RandomProgramsMatchTheInterpreter) {
  const char* const asked = std::getenv("RUSHLIGHT_SEEDS");
  const int seeds = asked != nullptr ? std::stoi(asked) : 80;
  int with_hoisted_checks = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    std::mt19937 random(seed);
    const bool takes_gradients = seed % 2 == 0;
    const MessagePassing program(random, takes_gradients);
    const std::vector<EngineOptions> targets = compiled_targets();
    const EngineOptions target = targets[random() % targets.size()];
    TestModule reference(program.source, {}, interpreted());
    TestModule alone(program.source, {}, forwarding_everything(target, 1));
    TestModule shared(program.source, {}, forwarding_everything(target, 3));
    const DType dtype = takes_gradients ? DType::F64 : DType::F32;
    for (int call = 0; call < 6; ++call) {
      const Values arguments = graph_with(seed % 3 == 0 ? 257 + seed : 61 - 7 * call, dtype, random);
      if (call == 5 && seed % 5 == 0) arguments[2 + seed % 2].tensor().edit<int64_t>()[3] = graph_nodes;
      const Value got = outcome(alone, arguments);
      ASSERT_TRUE(indistinguishable(got, outcome(reference, arguments), 1e-5)) << seed << "\n"
                                                                               << program.source;
      ASSERT_TRUE(indistinguishable(outcome(shared, arguments), got)) << seed << "\n" << program.source;
    }
    if (alone.last().optimized_calls > 0 && count_of(alone.graph(), "check_indices") > 0)
      ++with_hoisted_checks;
  }
  EXPECT_GT(with_hoisted_checks, seeds / 2);
}

TEST(MessagePassing, NarrowOrManyPiecesAreNotSplit) {
  std::mt19937 random(2);
  const Value x = exact_values(DType::F32, {64, 320}, random);
  const auto launches = [&](const std::string& joined) {
    return check_compiled(returning("(" + joined + " * y + 1) * y"), {x, x});
  };
  EXPECT_EQ(launches("torch.stack([x[:, 1::2], x[:, ::2]], 2).flatten(1)"), 3);
  EXPECT_LE(launches("torch.cat([piece + 1 for piece in x.chunk(40, 1)], 1)"), 2 * 40 + 1);
}

TEST(MessagePassing, MessagesNeverReachMemory) {
  const std::string source = R"(
def forward(self, x: Tensor, y: Tensor, i: Tensor, j: Tensor):
  sent = x.index_select(0, i)
  vectors = (sent * y)[:, :, None] * y[:, None, 1:4]
  messages = torch.cat([sent * y[:, :1], vectors.flatten(1)], 1) / 4
  return torch.zeros([5, 96]).index_add(0, j, messages)
)";
  std::mt19937 random(1);
  const Values arguments = graph_with(1001, DType::F32, random);
  for (const EngineOptions& target : compiled_targets()) {
    TestModule module(source, {}, target);
    EXPECT_TRUE(indistinguishable(module.warm_up(arguments),
                                  TestModule(source, {}, interpreted()).call(arguments), 1e-5));
    EXPECT_EQ(module.last().optimized_calls, 1);
    EXPECT_FALSE(std::regex_search(module.graph(), std::regex(R"(Float\([^)]*1001[^)]*\) = rl::A)")))
        << module.graph();
  }
}

}  // namespace
}  // namespace rushlight::core
