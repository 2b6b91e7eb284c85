#include "api/command/invocation.h"

#include <chrono>

#include "api/command/arguments.h"
#include "api/instance/call.h"
#include "frontend/formats/load.h"

namespace rushlight::core {

Invocation::Invocation(const CallRequest& request, LoadExtras extras) : profile_path_(request.profile_path) {
  const auto start = std::chrono::steady_clock::now();
  const Input input = Input::open(request.model);
  instance = Instance::load(input, request.options, std::move(extras));
  load_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  entry = &instance->entry(request.method);

  if (request.arguments.empty()) arguments = load_sample_arguments(input).value_or(Values());
  std::mt19937_64 random(instance->rng_state().seed);
  for (size_t i = 0; i < request.arguments.size(); ++i) {
    const Type* wanted = i < entry->parameters().size() ? entry->parameters()[i].type.get() : nullptr;
    arguments.push_back(parse_argument(request.arguments[i], wanted, random));
  }
}

Value Invocation::call() const {
  Call call(*instance, *entry);
  for (const Value& argument : arguments) call.add(argument);
  return call.run();
}

void Invocation::finish() const {
  instance->wait_for_compiler();
  if (!profile_path_.empty()) instance->save_profile(profile_path_);
}

}  // namespace rushlight::core
