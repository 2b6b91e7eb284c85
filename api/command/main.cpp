#include <CLI/CLI.hpp>
#include <cerrno>
#include <charconv>

#include "api/command/arguments.h"
#include "api/command/commands.h"
#include "runtime/facts/tuning.h"
#include "runtime/support/system.h"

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

void set_threshold(Options& options, const std::string& setting) {
  const size_t equals = std::min(setting.find('='), setting.size() - 1);
  const std::string name = setting.substr(0, equals);
  int64_t value = 0;
  if (setting.empty() || setting[equals] != '=' ||
      !CLI::detail::lexical_cast(setting.substr(equals + 1), value))
    throw UsageError(
        fmt::format("--set takes a name and a whole number, as in max_versions=2, not '{}'", setting));
  try {
    Tuning trial;
    set_threshold(trial, name, options.thresholds[name] = value);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

std::string thresholds_help() {
  std::string text = "Sets a threshold:";
  for (const Threshold& threshold : thresholds())
    text += fmt::format("\n{}={}: {}", threshold.name, Tuning().*threshold.member, threshold.meaning);
  return text;
}

/// A flag that may be given many times, with one value each time.
void define_each(CLI::App& command, const char* name, const char* value_name, const std::string& help,
                 const std::function<void(const std::string&)>& take) {
  command
      .add_option_function<std::vector<std::string>>(
          name, [take](const std::vector<std::string>& values) { std::ranges::for_each(values, take); }, help)
      ->type_name(value_name)
      ->allow_extra_args(false);
}

void define_settings(CLI::App& command, Options& options) {
  command.option_defaults()->group("Settings");
  command.add_option("--seed", options.seed, "Seed of the model's random stream and of random arguments")
      ->check(at_least(0));
  command.add_option("--tier", options.tier, "The interpreter never specializes")
      ->check(CLI::IsMember({"auto", "interpreter"}));
  command.add_option("--device", options.device, "cpu, cuda or cuda:N")->capture_default_str();
  command.add_option("--isa", options.isa, "The instruction set of generated code")
      ->check(CLI::IsMember({"auto", "amx", "avx512", "avx2", "neon"}));
  command
      .add_option_function<std::string>(
          "--precision",
          [&](const std::string& name) {
            if (name != "model") set_threshold(options, name + "_products=1");
          },
          "bfloat16, or on a GPU tf32, lets float32 products round their operands")
      ->check(CLI::IsMember({"model", "bfloat16", "tf32"}));
  command.add_option("--threads", options.threads, "The most threads that share a large kernel")
      ->check(CLI::PositiveNumber);
  command.add_option("--profile-runs", options.profile_runs, "Calls to profile before optimizing")
      ->check(at_least(0))
      ->capture_default_str();
  command.add_option("--profile", options.profile, "Compile this saved profile while loading")
      ->type_name("FILE");
  command.add_flag("--background", options.background_compile, "Compile on another thread");
  define_each(command, "--set", "NAME=N", thresholds_help(),
              [&](const std::string& setting) { set_threshold(options, setting); });
  define_each(command, "--disable-pass", "NAME", "Leave out a pass",
              [&](const std::string& name) { options.disable_passes.push_back(name); });
  command.add_flag("--fallback-random", options.fallback_random, "Leave random draws to the interpreter");
  command.add_flag("--deterministic", options.deterministic, "Seed 0, no other thread, no times in events");
  command
      .add_option("--guard-failure-rate", options.guard_failure_rate, "Fail this share of guards on purpose")
      ->check(CLI::Range(0.0, 1.0));
  command.add_option("--event-log", options.event_log, "Write events as JSON Lines")->type_name("FILE");
  command.add_option("--trace", options.trace, "Write a Chrome trace, for Perfetto")->type_name("FILE");
  command.add_flag("--perf-map", options.perf_map, "Name generated code for perf");
  define_memory_limit(command, options);
  command.option_defaults()->group("Options");
}

/// The method's arguments. Only explain takes more than one set, with `--and` between them.
std::vector<std::vector<std::string>> argument_sets(const CLI::App& command) {
  std::vector<std::vector<std::string>> sets(1);
  for (bool may_be_option = true; const std::string& text : command.remaining()) {
    if (!may_be_option || !text.starts_with("--")) {
      sets.back().push_back(text);
    } else if (text == "--") {
      may_be_option = false;
    } else if (text == "--and" && command.get_name() == "explain") {
      sets.emplace_back();
    } else {
      throw UsageError(
          fmt::format("there is no option {}; see rushlight {} --help", text, command.get_name()));
    }
  }
  if (sets.size() > 1 && std::ranges::any_of(sets, [](const auto& set) { return set.empty(); }))
    throw UsageError("--and goes between two sets of arguments, as in randn:1x8 --and randn:4x8");
  return sets;
}

/// The call with further settings, which are written like "tier=interpreter,max_versions=2".
CallRequest varied(CallRequest call, const std::string& settings) {
  std::vector<std::string> flags;
  for (const std::string& setting : CLI::detail::split(settings, ',')) {
    const bool is_threshold =
        std::ranges::count(thresholds(), setting.substr(0, setting.find('=')), &Threshold::name) > 0;
    flags.push_back((is_threshold ? "--set=" : "--") + setting);
  }
  CLI::App parser;
  parser.set_help_flag();
  define_settings(parser, call.options);
  try {
    parser.parse(flags);
  } catch (const CLI::ParseError& error) {
    throw UsageError(
        fmt::format("cannot compare with '{}': {}; see rushlight bench --help", settings, error.what()));
  }
  return call;
}

/// The commands, each of which runs when it has been parsed.
class Commands {
 public:
  explicit Commands(CLI::App& app) : app_(app) {
    call_.options.background_compile = false;
    define_run();
    define_inspect();
    define_explain();
    define_bench();
    define_profile();
  }

 private:
  CLI::App& define_call(const char* name, const char* help, const std::function<void()>& act) {
    CLI::App& command = *app_.add_subcommand(name, help);
    command.add_option("MODEL", call_.model, model_help)->required();
    // As a positional option, an argument such as [1,2] would be split in two.
    command.allow_extras();
    command.footer(
        "The method's arguments follow MODEL. Each is a literal (16000, 0.5, True, None, [1,2]), a .npy "
        "file,\n"
        "a .npz file (x.npz for all its arrays, x.npz:name for one),\n"
        "or a tensor to make: randn:1x47, rand:8, ones:2x2, zeros:1x47:float64.");
    command.add_option("--method", call_.method, "The method to call")->capture_default_str();
    command.add_option("--save-profile", call_.profile_path, "Save the profile after the calls")
        ->type_name("FILE");
    define_settings(command, call_.options);
    return *command.callback([this, &command, act] {
      const auto sets = argument_sets(command);
      call_.arguments = sets.front();
      explain_.more_arguments.assign(sets.begin() + 1, sets.end());
      act();
    });
  }

  void define_run() {
    CLI::App& run =
        define_call("run", "Call a method and print its result", [this] { run_command(call_, run_); });
    run.add_option("--repeat", run_.repeat, "Call this many times and show the last result")
        ->check(at_least(1));
    run.add_flag("--stats", run_.stats, "Print the counters");
    run.add_option("-o,--output", run_.output_path, "Save the result as .npz, or one array as .npy");
    run.add_option("--graph", run_.graph_stage, "Print the method's graph after the calls")
        ->check(CLI::IsMember({"source", "profiled", "optimized", "backward", "assembly"}));
  }

  void define_inspect() {
    CLI::App& inspect =
        *app_.add_subcommand("inspect", "List methods, attributes, extra files and unsupported operators");
    inspect.add_option("MODEL", call_.model, model_help)->required();
    inspect.add_flag("--json", as_json_, "Print JSON");
    define_memory_limit(inspect, call_.options);
    inspect.callback(
        [this] { inspect_command(*Instance::load(Input::open(call_.model), call_.options), as_json_); });
  }

  void define_explain() {
    CLI::App& explain =
        define_call("explain", "Say whether a method is compiled, why not, and where its time goes",
                    [this] { explain_command(call_, explain_); });
    explain.footer(explain.get_footer() +
                   "\nPut --and between several sets of arguments: randn:1x8 --and randn:4x8.");
    explain.add_option("--repeat", explain_.repeat, "Call this many times with each set of arguments")
        ->check(at_least(1))
        ->capture_default_str();
    explain.add_flag("--all", explain_.in_full,
                     "Print every row and region, each pass's changes and the kernels' code");
    explain.add_option("--html", explain_.html_path, "Write all that as one page too")->type_name("FILE");
  }

  void define_bench() {
    CLI::App& bench = define_call("bench", "Time loading, the first calls and the steady state", [this] {
      bench_.settings.emplace_back("base", call_);
      for (const std::string& settings : compared_)
        bench_.settings.emplace_back(settings, varied(call_, settings));
      bench_command(bench_);
    });
    bench.add_option("--calls", bench_.first_calls, "How many first calls to time one by one")
        ->check(at_least(0))
        ->capture_default_str();
    bench.add_option("--seconds", bench_.seconds, "The longest time for the steady state")
        ->check(CLI::Range(0.0, 86400.0))
        ->capture_default_str();
    define_each(bench, "--compare", "SETTINGS",
                "Measure with these too, as in tier=interpreter or isa=avx2,max_versions=1",
                [this](const std::string& settings) { compared_.push_back(settings); });
    bench.add_option("--json", bench_.json_path, "Write Google Benchmark's JSON")->type_name("FILE");
  }

  void define_profile() {
    CLI::App& profile = *app_.add_subcommand("profile", "Work with saved profiles")->require_subcommand(1);
    CLI::App& show = *profile.add_subcommand("show", "List a profile's versions")->callback([this] {
      show_profile(profile_);
    });
    show.add_option("PROFILE", profile_.paths)->required()->expected(1)->allow_extra_args(false);
    show.add_flag("--sites", profile_.with_sites, "List what each site has seen");
    CLI::App& merge = *profile.add_subcommand("merge", "Add up profiles of one model")->callback([this] {
      merge_profiles(profile_);
    });
    merge.add_option("PROFILES", profile_.paths)->required();
    merge.add_option("--weights", profile_.weights, "One for each profile, as in 3,1")
        ->delimiter(',')
        ->allow_extra_args(false);
    merge.add_option("-o,--output", profile_.output_path, "The merged profile")->required();
    CLI::App& diff = *profile.add_subcommand("diff", "List how two profiles differ")->callback([this] {
      diff_profiles(profile_);
    });
    diff.add_option("PROFILES", profile_.paths)->required()->expected(2);
  }

  CLI::App& app_;
  CallRequest call_;
  RunRequest run_;
  bool as_json_ = false;
  ExplainRequest explain_;
  BenchRequest bench_;
  std::vector<std::string> compared_;
  ProfileRequest profile_;
};

int dispatch(int argc, char** argv) {
  CLI::App app("Runs PyTorch's saved models.", "rushlight");
  app.set_version_flag("--version", "rushlight " RUSHLIGHT_VERSION);
  app.require_subcommand(1);
  Commands commands(app);  // NOLINT(misc-const-correctness): parsing fills it in.
  try {
    std::vector<std::string> arguments = start_command(argc, argv);
    std::ranges::reverse(arguments);  // CLI11 takes them from the back.
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrong_usage;
  }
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
