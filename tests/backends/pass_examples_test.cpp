// Each file in tests/passes/examples shows the IR before and after the pass of its name, for a small program.
// Its first lines say how the program is run:
//
//   x 2 3            the sizes of the argument. With several such lines, the calls take them in turn
//   w 3              the sizes of self.w
//   narrow 3         the same for a weight of bfloat16
//   set NAME N       a threshold
//   target gpu       in place of AVX2, which gives the same schedule on every x86-64 processor
//   pass NAME        the step that is shown, if not the file's name
//   stages A B       for a pass outside the pipeline, the method's graphs that are shown
//   headings         leaves out the bodies of kernels
//
// RUSHLIGHT_UPDATE_EXAMPLES=1 rewrites the graphs in the files. Read the difference before committing it.

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include "tests/backends/harness.h"

namespace rushlight::core {
namespace {

namespace fs = std::filesystem;

/// From the root of the checkout, where the tests run.
constexpr std::string_view pass_examples = "tests/passes/examples";

class PassExample {
 public:
  explicit PassExample(const fs::path& path) : pass_(path.stem().string()) {
    std::ifstream file(path);
    text_.assign(std::istreambuf_iterator(file), {});
    options_.isa = "avx2";
    options_.explains = true;
    options_.slice_bytes = least_usual_slice_bytes;
    std::istringstream head(text_.substr(0, text_.find(source_mark)));
    for (std::string line; std::getline(head, line);) read_setting(std::istringstream(line));
  }

  const std::string& text() const { return text_; }

  bool suits(const EngineOptions& target) const {
    return options_.gpu ? target.gpu.has_value() : target.isa == "avx2";
  }

  /// The file as it would be with today's graphs.
  std::string run() {
    const size_t source = text_.find(source_mark) + source_mark.size();
    const size_t graphs = text_.find("=== before");
    TestModule module(text_.substr(source, graphs - source), weights_, options_);
    for (size_t call = 0; call < 3; ++call) module.call({numbers(sizes_[call % sizes_.size()])});
    const auto [before, after] = graphs_of(module);
    EXPECT_NE(before, after) << "the pass has done nothing";
    return text_.substr(0, graphs) + "=== before\n" + shown(before) + "=== after\n" + shown(after);
  }

 private:
  static constexpr std::string_view source_mark = "=== source\n";

  /// All different, as learned weights are.
  static TensorRef numbers(const Shape& sizes, DType dtype = DType::F32) {
    std::vector<double> values(Layout::contiguous(DType::F32, sizes).numel());
    for (size_t index = 0; index < values.size(); ++index)
      values[index] = std::sin(static_cast<double>(index));
    return tensor_of(dtype, sizes, values);
  }

  void read_setting(std::istringstream line) {
    std::string key;
    line >> key;
    const auto integers = [&] {
      return Shape(std::istream_iterator<int64_t>(line), std::istream_iterator<int64_t>());
    };
    if (key == "x") sizes_.push_back(integers());
    if (key == "w") weights_.emplace_back("w", numbers(integers()));
    if (key == "narrow") weights_.emplace_back("w", numbers(integers(), DType::BF16));
    if (key == "pass") line >> pass_;
    if (key == "stages") line >> stages_.first >> stages_.second;
    if (key == "headings") shows_kernels_ = false;
    if (key == "target") options_.gpu = 0, options_.isa = "auto";
    if (std::string name; key == "set" && line >> name) set_threshold(options_, name, integers().at(0));
  }

  std::pair<std::string, std::string> graphs_of(TestModule& module) const {
    if (!stages_.first.empty()) return {module.graph(stages_.first), module.graph(stages_.second)};
    std::string before = module.graph("profiled");
    for (const PassRecord& record : module.passes()) {
      if (record.name == pass_) return {before, record.text};
      before = record.text;
    }
    return {};
  }

  std::string shown(const std::string& graph) const {
    std::istringstream lines(graph);
    std::string text;
    for (std::string line; std::getline(lines, line);) {
      if (shows_kernels_ || line.find('%') != std::string::npos) text += line + "\n";
    }
    return text;
  }

  std::string text_;
  std::string pass_;
  std::vector<Shape> sizes_;
  Attributes weights_;
  EngineOptions options_;

  std::pair<std::string, std::string> stages_;
  bool shows_kernels_ = true;
};

TEST(PassExamples, EachPassGivesTheGraphThatItsExampleShows) {
  int checked = 0;
  for (const fs::path& path : fs::directory_iterator(pass_examples)) {
    SCOPED_TRACE(path.string());
    PassExample example(path);
    if (std::ranges::none_of(compiled_targets(),
                             [&](const EngineOptions& target) { return example.suits(target); }))
      continue;
    ++checked;
    if (std::getenv("RUSHLIGHT_UPDATE_EXAMPLES") != nullptr) {
      const std::string text = example.run();
      std::ofstream(path) << text;
    } else {
      EXPECT_EQ(example.run(), example.text());
    }
  }
  if (checked == 0) GTEST_SKIP() << "the examples are for AVX2 and the GPU";
}

TEST(PassExamples, EveryPassThatChangesTheGraphHasOne) {
  EngineOptions options = compiled_targets().at(0);
  options.explains = true;
  TestModule module("def forward(self, x: Tensor):\n  return x.neg()\n", {}, options);
  module.warm_up({tensor_of(DType::F32, {1}, {1})});
  EXPECT_FALSE(module.passes().empty());
  for (const PassRecord& record : module.passes()) {
    // It only accepts or rejects a graph, which tests/profiler/host_calls_test.cpp covers.
    if (record.name == "check_host_calls") continue;
    EXPECT_TRUE(fs::exists(fs::path(pass_examples) / (record.name + ".txt"))) << record.name;
  }
}

}  // namespace
}  // namespace rushlight::core
