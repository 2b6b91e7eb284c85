#include "api/instance/call.h"
#include "api/instance/pullback.h"
#include "api/library/bridge.h"
#include "api/library/outputs.h"
#include "api/library/passes.h"
#include "api/report/report.h"

namespace rushlight {
namespace {

core::Instance& alive(const std::shared_ptr<core::Instance>& instance) {
  if (!instance) throw Error("the module or method was moved from");
  return *instance;
}

void add_all(core::Call& call, Span<Value> arguments) {
  for (const Value& argument : arguments) call.add(call.lend(Bridge::inside(argument)));
}

Value call_entry(core::Instance& instance, const core::Entry& entry, Span<Value> arguments,
                 core::Pullback* pullback = nullptr) {
  core::Call call(instance, entry);
  add_all(call, arguments);
  return Bridge::wrap(call.run(nullptr, pullback));
}

}  // namespace

Gradients Recording::backward(Span<Value> gradients, bool with_parameters) const {
  if (!pullback_) throw Error("the recording was moved from");
  return in_public([&] {
    core::Call call(*pullback_->instance, pullback_->entry);
    add_all(call, gradients);
    const core::Value both = call.run_backward(*pullback_, with_parameters);
    Gradients found;
    for (const core::Value& input : children_of(children_of(both)[0]))
      found.inputs.push_back(Bridge::wrap(input));
    const core::Dict& parameters = children_of(both)[1].dict();
    for (size_t index = 0; index < parameters.keys().size(); ++index)
      found.parameters.emplace_back(parameters.keys()[index].string(),
                                    Bridge::wrap(parameters.values()[index]));
    return found;
  });
}

Recording Method::vjp(Span<Value> arguments, std::optional<std::vector<int64_t>> inputs) const {
  return in_public([&] {
    Recording recording;
    recording.pullback_ = std::make_shared<core::Pullback>(instance_, *entry_, std::move(inputs));
    recording.result_ = call_entry(alive(instance_), *entry_, arguments, recording.pullback_.get());
    return recording;
  });
}

Method::Method(std::shared_ptr<core::Instance> instance, const core::Entry& entry)
    : instance_(std::move(instance)), entry_(&entry) {}

Value Method::call(Span<Value> arguments) const {
  return in_public([&] { return call_entry(alive(instance_), *entry_, arguments); });
}

void Method::call_into(Span<Value> arguments, Span<Tensor> outputs) const {
  // The result may be a view of the module's state, which another thread's call would change.
  const core::Instance::Turn turn = alive(instance_).take_turn();
  write_outputs(call(arguments), outputs);
}

void Method::prepare(Span<Value> arguments) const {
  in_public([&] {
    core::Call call(alive(instance_), *entry_);
    add_all(call, arguments);
    call.prepare();
  });
}

std::string Method::signature() const {
  alive(instance_);
  return in_public([&] { return entry_->signature(); });
}

std::string Method::graph(std::string_view stage) const {
  return in_public([&] { return alive(instance_).graph_text(*entry_, stage); });
}

std::string Method::explain(Span<Value> arguments, bool in_full) const {
  return in_public([&] {
    core::ReportRequest request{.entry = entry_, .in_full = in_full};
    if (arguments.size() > 0) {
      core::Call call(alive(instance_), *entry_);
      add_all(call, arguments);
      request.calls.push_back(call.measure());
    }
    return core::make_report(alive(instance_), request).to_text(in_full);
  });
}

Module::Module(std::shared_ptr<core::Instance> instance) : instance_(std::move(instance)) {}

Module Module::load(const std::string& path, const Options& options) {
  return in_public([&] {
    return Module(core::Instance::load(core::Input::open(path), options,
                                       {.passes = core::adapt_passes(options.passes)}));
  });
}

Module Module::load_from_memory(const void* bytes, size_t size, const Options& options) {
  if (bytes == nullptr && size > 0) throw Error("a model cannot lie at a null pointer");
  const std::string_view memory(static_cast<const char*>(bytes), size);
  return in_public([&] {
    return Module(core::Instance::load(core::Input::over(memory), options,
                                       {.passes = core::adapt_passes(options.passes)}));
  });
}

Value Module::call(std::string_view method, Span<Value> arguments) {
  core::Instance& instance = alive(instance_);
  return in_public([&] { return call_entry(instance, instance.entry(method), arguments); });
}

Method Module::method(std::string_view name) const {
  return in_public([&] { return Method(instance_, alive(instance_).entry(name)); });
}

std::vector<std::string> Module::method_names() const {
  std::vector<std::string> names;
  for (const core::Entry& entry : alive(instance_).entries()) names.push_back(entry.name());
  return names;
}

void Module::wait_for_compiler() const {
  in_public([&] { alive(instance_).wait_for_compiler(); });
}

void Module::save_profile(const std::string& path) const {
  in_public([&] { alive(instance_).save_profile(path); });
}

void Module::save(const std::string& path) const {
  in_public([&] { alive(instance_).save(path); });
}

void Module::interrupt() noexcept {
  if (instance_) instance_->interrupt();
}

Module Module::clone() const {
  return in_public([&] { return Module(alive(instance_).clone()); });
}

void Module::train(bool on) {
  in_public([&] { alive(instance_).train(on); });
}

std::vector<std::pair<std::string, Tensor>> Module::parameters() const {
  return in_public([&] {
    std::vector<std::pair<std::string, Tensor>> parameters;
    for (auto& [name, tensor] : alive(instance_).parameters()) {
      parameters.emplace_back(name, Bridge::wrap(tensor));
    }
    return parameters;
  });
}

Value Module::get_attribute(std::string_view name) const {
  return in_public([&] { return Bridge::wrap(alive(instance_).get_attribute(name)); });
}

void Module::set_attribute(std::string_view name, const Value& value) {
  in_public([&] { alive(instance_).set_attribute(name, Bridge::inside(value)); });
}

const std::map<std::string, std::string>& Module::extra_files() const {
  return alive(instance_).extra_files();
}
RngState Module::rng_state() const { return alive(instance_).rng_state(); }
void Module::set_rng_state(RngState state) { alive(instance_).set_rng_state(state); }
void Module::set_cuda_stream(void* stream) {
  in_public([&] { alive(instance_).set_cuda_stream(reinterpret_cast<uintptr_t>(stream)); });
}

Stats Module::stats() const { return static_cast<const Stats&>(alive(instance_).stats()); }

uint64_t Module::compiled_calls() const { return alive(instance_).stats().compiled_calls; }

std::string Module::explain(Span<Value> arguments, bool in_full) const {
  if (arguments.size() > 0) return method("forward").explain(arguments, in_full);
  return in_public(
      [&] { return core::make_report(alive(instance_), {.in_full = in_full}).to_text(in_full); });
}

std::vector<std::string> Module::missing_operators() const {
  return in_public([&] { return alive(instance_).missing_operators(); });
}

}  // namespace rushlight
