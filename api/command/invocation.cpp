#include "api/command/invocation.h"

#include <chrono>

#include "api/instance/call.h"
#include "frontend/formats/load.h"

namespace rushlight::core {

Invocation::Invocation(const CallRequest& request, LoadExtras extras) : profile_path_(request.profile_path) {
  const auto start = std::chrono::steady_clock::now();
  const Input input = Input::open(request.model);
  instance = Instance::load(input, request.options, std::move(extras));
  load_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  entry = &instance->entry(request.method);

  std::mt19937_64 random(instance->rng_state().seed);
  arguments = request.arguments.empty() ? CallArguments{load_sample_arguments(input).value_or(Values())}
                                        : parse_arguments(request.arguments, entry->parameters(), random);
}

Value Invocation::call() const {
  Call call(*instance, *entry);
  for (const Value& argument : arguments.positional) call.add(argument);
  for (const auto& [name, argument] : arguments.keywords) call.add(name, argument);
  return call.run();
}

void Invocation::finish() const {
  instance->wait_for_compiler();
  if (!profile_path_.empty()) instance->save_profile(profile_path_);
}

}  // namespace rushlight::core
