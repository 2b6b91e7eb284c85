#include "api/command/invocation.h"

#include <chrono>

#include "api/instance/call.h"
#include "frontend/formats/load.h"

namespace rushlight::core {
namespace {

void add_arguments(Call& call, const CallArguments& arguments) {
  for (const Value& argument : arguments.positional) call.add(argument);
  for (const auto& [name, argument] : arguments.keywords) call.add(name, argument);
}

}  // namespace

Invocation::Invocation(const CallRequest& request, LoadExtras extras) : profile_path_(request.profile_path) {
  const auto start = std::chrono::steady_clock::now();
  const Input input = Input::open(request.model);
  instance = Instance::load(input, request.options, std::move(extras));
  load_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  entry = &instance->entry(request.method);

  random_.seed(instance->rng_state().seed);
  arguments = request.arguments.empty() ? CallArguments{load_sample_arguments(input).value_or(Values())}
                                        : parse(request.arguments);
}

CallArguments Invocation::parse(std::span<const std::string> texts) {
  return parse_arguments(texts, entry->parameters(), random_);
}

Value Invocation::call(const CallArguments& given) const {
  Call call(*instance, *entry);
  add_arguments(call, given);
  return call.run();
}

std::string Invocation::text_of_call(const CallArguments& given) const {
  Call call(*instance, *entry);
  add_arguments(call, given);
  return call.text();
}

void Invocation::finish() const {
  instance->wait_for_compiler();
  if (!profile_path_.empty()) instance->save_profile(profile_path_);
}

}  // namespace rushlight::core
