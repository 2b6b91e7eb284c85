#include <CLI/CLI.hpp>
#include <cerrno>
#include <charconv>

#include "api/command/arguments.h"
#include "api/command/commands.h"
#include "formats/load.h"

namespace rushlight::core {
namespace {

constexpr int failed = 1;
constexpr int wrong_usage = 2;
constexpr const char* model_help = "A TorchScript or torch.export archive, script source or IR text";

CLI::Validator at_least(uint64_t least) {
  const auto check = [least](const std::string& text) {
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    const bool fits = error == std::errc() && end == text.data() + text.size() && number >= least;
    return fits ? "" : fmt::format("{} is not a whole number of at least {}", text, least);
  };
  return {check, ""};
}

void define_memory_limit(CLI::App& command, Options& options) {
  command
      .add_option("--memory-limit", options.memory_limit,
                  "The most memory for the model's values, as in 512MiB")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->check(at_least(1));
}

CLI::App& define_run(CLI::App& app, std::string& model, Options& options, RunRequest& request) {
  CLI::App& run = *app.add_subcommand("run", "Call a method and print its result");
  run.add_option("MODEL", model, model_help)->required();
  // As a positional option, an argument such as [1,2] would be split in two.
  run.allow_extras();
  run.footer(
      "The method's arguments follow MODEL. Each is a .npy file, a literal (16000, 0.5, True, None, [1,2]),\n"
      "or a tensor to make: randn:1x47, rand:8, ones:2x2, zeros:1x47:float64.");
  run.add_option("--method", request.method, "The method to call")->capture_default_str();
  run.add_option("--repeat", request.repeat, "Call this many times and show the last result")
      ->check(at_least(1));
  run.add_option("--seed", options.seed, "Seed of the model's random stream and of random arguments")
      ->check(at_least(0));
  run.add_flag("--stats", request.stats, "Print the counters");
  run.add_option("-o,--output", request.output_path, "Save the result as .npz");
  run.add_option("--tier", options.tier, "The interpreter never specializes")
      ->check(CLI::IsMember({"auto", "interpreter"}));
  run.add_option("--device", options.device, "cpu, cuda or cuda:N")->capture_default_str();
  run.add_option("--isa", options.isa, "The instruction set of generated code")
      ->check(CLI::IsMember({"auto", "avx512", "avx2", "neon"}));
  run.add_option("--profile-runs", options.profile_runs, "Calls to profile before optimizing")
      ->check(at_least(0))
      ->capture_default_str();
  run.add_option("--graph", request.graph_stage, "Print the method's graph after the calls")
      ->check(CLI::IsMember({"source", "profiled", "optimized", "backward"}));
  define_memory_limit(run, options);
  return run;
}

std::vector<std::string> method_arguments(const CLI::App& run) {
  std::vector<std::string> arguments = run.remaining();
  const auto end_of_options = std::ranges::find(arguments, "--");
  for (const std::string& text : std::span(arguments.begin(), end_of_options)) {
    if (text.starts_with("--")) {
      throw UsageError(fmt::format("there is no option {}; see rushlight run --help", text));
    }
  }
  if (end_of_options != arguments.end()) arguments.erase(end_of_options);
  return arguments;
}

int dispatch(int argc, char** argv) {
  std::string model;
  Options options;
  options.background_compile = false;
  RunRequest request;
  bool as_json = false;

  CLI::App app("Runs PyTorch's saved models.", "rushlight");
  app.set_version_flag("--version", "rushlight " RUSHLIGHT_VERSION);
  app.require_subcommand(1);
  const CLI::App& run = define_run(app, model, options, request);
  CLI::App& inspect =
      *app.add_subcommand("inspect", "List methods, attributes, extra files and unsupported operators");
  inspect.add_option("MODEL", model, model_help)->required();
  inspect.add_flag("--json", as_json, "Print JSON");
  define_memory_limit(inspect, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrong_usage;
  }

  request.arguments = method_arguments(run);
  const Input input = Input::open(model);
  const std::shared_ptr<Instance> instance = Instance::load(input, options);
  if (run.parsed() && request.arguments.empty()) request.sample_arguments = load_sample_arguments(input);
  if (run.parsed()) run_command(*instance, request);
  if (inspect.parsed()) inspect_command(*instance, as_json);
  if (std::fflush(stdout) != 0) {
    fail("the output cannot be written: {}", std::generic_category().message(errno));
  }
  return 0;
}

int report(const std::exception& error, int status) {
  std::fflush(stdout);
  std::fprintf(stderr, "rushlight: %s\n", printable(error.what()).c_str());
  return status;
}

}  // namespace
}  // namespace rushlight::core

int main(int argc, char** argv) {
  using namespace rushlight::core;
  try {
    return dispatch(argc, argv);
  } catch (const UsageError& error) {
    return report(error, wrong_usage);
  } catch (const std::exception& error) {
    return report(error, failed);
  }
}
