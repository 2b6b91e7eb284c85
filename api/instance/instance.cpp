#include "api/instance/instance.h"

#include <random>
#include <unordered_set>

#include "cuda/backend.h"
#include "frontend/formats/load.h"
#include "frontend/formats/saving/archive.h"
#include "interpreter/interpret.h"
#include "profiler/saved/transfer.h"
#include "profiler/toolchain.h"
#include "runtime/ir/coerce.h"
#include "runtime/ir/gradient_queries.h"
#include "runtime/support/float_environment.h"
#include "runtime/support/system.h"
#include "runtime/support/workers.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

std::optional<int> gpu_of(const Options& options) {
  const std::optional<Device> device = parse_device(options.device);
  if (!device || (device->kind != Device::Kind::Cpu && device->kind != Device::Kind::Cuda))
    refuse("the device '{}' is not supported; use 'cpu', 'cuda' or 'cuda:N'", options.device);
  if (device->kind == Device::Kind::Cpu) return std::nullopt;
  return std::max<int>(device->index, 0);
}

EngineOptions engine_options(const Options& options, LoadExtras& extras) {
  if (options.threads < 1) fail("threads must be at least 1, not {}", options.threads);
  if (options.tier != "auto" && options.tier != "interpreter") {
    fail("tier must be 'auto' or 'interpreter', not '{}'", options.tier);
  }
  if (options.memory_limit == 0) fail("memory_limit must be at least 1 byte; for no limit, leave it out");
  EngineOptions engine;
  engine.optimize = options.tier == "auto";
  engine.gpu = gpu_of(options);
  engine.isa = options.isa;
  // More threads than cores would only wait for each other.
  engine.threads =
      options.threads == 1 ? 1 : std::min({options.threads, usable_cores(), Workers::most_threads});
  engine.profile_runs = options.profile_runs;
  for (const auto& [name, value] : options.thresholds) set_threshold(engine, name, value);
  engine.in_background = options.background_compile && !options.deterministic;
  engine.disable_passes = options.disable_passes;
  engine.custom_passes = std::move(extras.passes);
  engine.fallback_random = options.fallback_random;
  engine.lowmem_dropout = options.lowmem_dropout;
  engine.guard_failure_rate = options.guard_failure_rate;
  engine.event_log = options.event_log;
  engine.trace = options.trace;
  if (options.on_event)
    engine.on_event = [callback = options.on_event](const std::string& kind, const std::string& json) {
      const HostFloatScope as_in_the_host;
      callback({kind, json});
    };
  engine.perf_map = options.perf_map;
  engine.is_timeless = options.deterministic;
  engine.explains = extras.explains;
  return engine;
}

uint64_t seed_of(const Options& options) {
  if (options.seed || options.deterministic) return options.seed.value_or(0);
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

/// The `index`th output of SplitMix64, so that a clone's stream is unrelated to its parent's.
uint64_t derive_seed(uint64_t seed, uint64_t index) {
  uint64_t mixed = seed + index * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return mixed ^ (mixed >> 31);
}

/// The weights come from the context's pool, so that they count against its limit.
Model load_within(Context& context, const Input& input) {
  const Pool::Scope scope(&context.pool);
  context.pool.set_recycling(false);
  Model model = load_model(input, [&](const Function& method, std::span<Value> arguments) {
    return interpret(method, arguments, context);
  });
  context.pool.set_recycling(true);
  context.counters = {};
  return model;
}

}  // namespace

std::string Entry::signature() const {
  Schema schema = function_.schema();
  schema.parameters.erase(schema.parameters.begin());
  return to_string(schema);
}

Method& Entry::method() const {
  if (Method* method = method_.load(std::memory_order_acquire)) return *method;
  const Pool::Scope outlives_the_call(nullptr);
  Method& method = engine_.method(function_);
  method_.store(&method, std::memory_order_release);
  return method;
}

bool Entry::takes_undefined_tensors() const {
  return is_known_as_backward_ || (is_known_as_backward_ = is_backward_graph(graph()));
}

/// What clones share. The program comes first, as it must outlive the engine.
struct Instance::Code {
  explicit Code(EngineOptions options) : engine(std::move(options)) {}

  std::shared_ptr<Program> program;
  Engine engine;
  std::deque<Entry> entries;
  std::map<std::string, std::string> extra_files;
  std::string hash;
  std::optional<ArchivedCode> archived;
};

Instance::Instance(std::shared_ptr<Code> code, std::shared_ptr<Epoch> epoch, uint64_t seed)
    : code_(std::move(code)), monitor_(toolchain().monitor), epoch_(std::move(epoch)), writer_(epoch_) {
  context_.generator.seed = seed;
  if (monitor_.listens()) context_.warnings = &monitor_;
}

std::shared_ptr<Instance> Instance::load(const Input& input, const Options& options, LoadExtras extras) {
  const LibraryFloatScope float_scope;
  const Pool::Scope outlives_any_call(nullptr);
  const auto code = std::make_shared<Code>(engine_options(options, extras));
  std::shared_ptr<Instance> instance(new Instance(code, std::make_shared<Epoch>(), seed_of(options)));
  instance->context_.pool.set_limit(options.memory_limit.value_or(SIZE_MAX));
  instance->context_.pool.join(instance->toolchain().constants.budget);
  instance->context_.interruption.begin(extras.watcher);
  Model model = load_within(instance->context_, input);

  code->program = std::move(model.program);
  code->extra_files = std::move(model.extra_files);
  code->archived = std::move(model.archived);
  code->hash = fmt::format("{:016x}", model.code_hash);
  for (const Function* method : model.root.object().type()->methods) {
    if (!method->schema().parameters.empty()) code->entries.emplace_back(*method, code->engine);
  }
  freeze_state(model.root, instance->epoch_);
  instance->root_ = std::move(model.root);
  if (const std::optional<int> gpu = gpu_of(options))
    instance->context_.accelerator = make_cuda_accelerator(*gpu);
  if (!options.profile.empty()) instance->load_profile(options.profile);
  // A host that cannot wait for the optimizer cannot wait for the script compiler either, so run that now.
  for (const Entry& entry : code->entries) {
    if (instance->toolchain().options.in_background &&
        (entry.name() == "forward" || entry.name() == "__call__"))
      entry.method().get_ready(instance->root_);
  }
  instance->monitor_.deliver();
  return instance;
}

void Instance::load_profile(const std::string& path) {
  const SavedProfile profile = SavedProfile::read(path);
  if (profile.model != code_->hash) {
    fail("{} is a profile of another model: its code has the hash {}, and this one's {}; save a new profile",
         path, profile.model, code_->hash);
  }
  const Interruption::Scope may_take_long(&context_.interruption);
  StatePaths(root_).thaw(profile.thaws);
  const ProfileTarget target{root_, [&](std::string_view name) { return code_->program->find_class(name); },
                             context_, toolchain().options.lowmem_dropout};
  for (const Entry& entry : entries()) entry.method().restore(profile, target);
}

void Instance::save_profile(const std::string& path) const {
  const LibraryFloatScope float_scope;
  const Turn turn = take_turn();
  const Pool::Scope outlives_any_call(nullptr);
  wait_for_compiler();
  const StatePaths paths(root_);
  SavedProfile profile{code_->hash, paths.thaws(), {}};
  for (const Entry& entry : entries()) entry.method().save(profile, paths);
  profile.write(path);
}

std::string Instance::archive(const std::map<std::string, std::string>& extra_files) try {
  const LibraryFloatScope float_scope;
  const Turn turn = take_turn();
  if (is_in_a_call_) fail("it is in the middle of a call");
  if (!code_->archived)
    refuse("only a module from a TorchScript archive has the code for one; read its parameters() instead");
  const Pool::Scope outlives_any_call(nullptr);
  const Setting uncounted(context_.counters, context_.counters);
  context_.interruption.begin(nullptr);
  return write_torchscript(*code_->archived, root_, extra_files, [&](const Function& method, Value object) {
    if (method.schema().parameters.size() != 1) fail("__getstate__ should take no argument");
    return interpret(method, {&object, 1}, context_);
  });
} catch (const Unsupported& error) {
  refuse("cannot save the module: {}", error.what());
} catch (const Error& error) {
  fail("cannot save the module: {}", error.what());
}

void Instance::save(const std::string& path) { replace_file(path, archive(extra_files())); }

Engine& Instance::engine() const { return code_->engine; }
const std::shared_ptr<Program>& Instance::program() const { return code_->program; }
const Toolchain& Instance::toolchain() const { return code_->engine.toolchain(); }

void Instance::wait_for_compiler() const {
  code_->engine.wait_for_compiler();
  monitor_.deliver();
}

std::string Instance::graph_text(const Entry& entry, std::string_view stage) const {
  const LibraryFloatScope float_scope;
  code_->engine.wait_for_compiler();
  return entry.method().graph_text(stage);
}

std::shared_ptr<Instance> Instance::clone() {
  const LibraryFloatScope float_scope;
  const Turn turn = take_turn();
  const Pool::Scope outlives_any_call(nullptr);
  const uint64_t seed = derive_seed(context_.generator.seed, ++clone_count_);
  std::shared_ptr<Instance> copy(new Instance(code_, std::make_shared<Epoch>(*epoch_), seed));
  copy->context_.pool.set_limit(context_.pool.limit());
  copy->context_.pool.join(toolchain().constants.budget);
  if (context_.accelerator)
    copy->context_.accelerator = make_cuda_accelerator(context_.accelerator->device());
  copy->writer_.share_counts_with(writer_);
  copy->root_ = clone_state(root_, *epoch_, copy->epoch_);
  return copy;
}

std::shared_ptr<Instance> Instance::under(const Options& options) {
  const LibraryFloatScope float_scope;
  const Turn turn = take_turn();
  const Pool::Scope outlives_any_call(nullptr);
  LoadExtras none;
  const auto code = std::make_shared<Code>(engine_options(options, none));
  code->program = code_->program;
  code->extra_files = code_->extra_files;
  code->hash = code_->hash;
  code->archived = code_->archived;
  for (const Entry& entry : entries()) code->entries.emplace_back(entry.function(), code->engine);
  std::shared_ptr<Instance> next(new Instance(code, epoch_, seed_of(options)));
  next->context_.pool.join(next->toolchain().constants.budget);
  if (const std::optional<int> gpu = gpu_of(options))
    next->context_.accelerator = make_cuda_accelerator(*gpu);
  next->root_ = root_;
  return next;
}

const std::deque<Entry>& Instance::entries() const { return code_->entries; }

const Entry& Instance::entry(std::string_view name) const {
  for (const Entry& entry : entries()) {
    if (entry.name() == name) return entry;
  }
  std::string names;
  for (const Entry& entry : entries()) names += (names.empty() ? "" : ", ") + entry.name();
  fail("the model has no method '{}'; it has {}", name, names.empty() ? "none" : names);
}

const std::map<std::string, std::string>& Instance::extra_files() const { return code_->extra_files; }

void Instance::train(bool on) {
  const LibraryFloatScope float_scope;
  const Turn turn = take_turn();
  for (const Attribute& attribute : attributes()) {
    if (attribute.field().name == "training" && identical(attribute.value(), !on)) {
      writer_.write(attribute, on);
    }
  }
}

std::vector<std::pair<std::string, TensorRef>> Instance::parameters() const {
  const LibraryFloatScope float_scope;
  const Turn turn = take_turn();
  std::vector<std::pair<std::string, TensorRef>> parameters;
  std::unordered_set<const Counted*> seen;
  for (const Attribute& attribute : attributes()) {
    const Value& value = attribute.value();
    if (attribute.field().role != Type::Field::Role::Parameter || !value.is_tensor()) continue;
    if (seen.insert(value.counted()).second) {
      parameters.emplace_back(attribute.name, &snapshot_of(value).tensor());
    }
  }
  return parameters;
}

Value Instance::get_attribute(std::string_view name) const {
  const LibraryFloatScope float_scope;
  const Turn turn = take_turn();
  return snapshot_of(find_attribute(root_, name).value());
}

void Instance::set_attribute(std::string_view name, const Value& value) {
  const LibraryFloatScope float_scope;
  const Turn turn = take_turn();
  const bool is_on_device = value.is_tensor() && value.tensor().storage().device();
  const Attribute attribute = find_attribute(root_, name);
  writer_.write(attribute, is_on_device ? snapshot_of(value) : value);
  if (attribute.value().is_tensor()) tape_.drop_history_of(attribute.value().tensor());
}

RngState Instance::rng_state() const {
  const Turn turn = take_turn();
  return {context_.generator.seed, context_.generator.offset};
}

void Instance::set_rng_state(RngState state) {
  const Turn turn = take_turn();
  context_.generator = {state.seed, state.offset};
}

uintptr_t Instance::cuda_stream() const {
  const Turn turn = take_turn();
  return context_.accelerator ? context_.accelerator->stream() : 0;
}

void Instance::set_cuda_stream(uintptr_t stream) {
  const Turn turn = take_turn();
  if (!context_.accelerator)
    fail("the module is on the CPU, and has no stream; load it with the device 'cuda'");
  context_.accelerator->set_stream(stream);
}

AllStats Instance::stats() const {
  const Turn turn = take_turn();
  const Counters& counters = context_.counters;
  const Stats stats{.calls = counters.calls,
                    .optimized_calls = counters.optimized_calls,
                    .guard_failures = counters.guard_failures,
                    .versions = *context_.versions,
                    .kernel_launches = counters.kernel_launches,
                    .interpreted_ops = counters.interpreted_ops,
                    .host_fallbacks = counters.host_fallbacks,
                    .allocations = context_.pool.heap_buffers() +
                                   (context_.accelerator ? context_.accelerator->driver_allocations() : 0),
                    .saved_bytes = counters.saved_bytes};
  return {stats, counters.compiled_calls};
}

std::vector<std::string> Instance::missing_operators() const {
  const LibraryFloatScope float_scope;
  const Turn turn = take_turn();
  return find_missing(root_);
}

}  // namespace rushlight::core
