#include "api/instance/map_leaves.h"
#include "api/library/bridge.h"
#include "autograd/host_operator.h"
#include "runtime/support/float_environment.h"

namespace rushlight {
namespace {

/// Replaces each GPU tensor by a view of its storage's copy on the host. That copy is uploaded again when the
/// GPU next needs it.
core::Value on_host(const core::Value& argument, bool is_written) {
  return map_leaves(argument, core::Rebuild::IfChanged, [&](const core::Value& leaf) -> core::Value {
    if (!leaf.is_tensor() || !leaf.tensor().storage().device()) return leaf;
    core::Storage& storage = leaf.tensor().storage();
    std::byte* bytes = is_written ? storage.edit() : const_cast<std::byte*>(storage.data());
    return leaf.tensor().over_copy(core::Storage::borrow(bytes, storage.size(), is_written));
  });
}

Value call_host(const OperatorFunction& function, const core::Schema& schema,
                std::span<const core::Value> arguments) try {
  core::SmallVector<Value, 8> handles;
  for (const core::Value& argument : arguments)
    handles.push_back(Bridge::wrap(on_host(argument, schema.parameters[handles.size()].written)));
  const core::HostFloatScope as_in_the_host;
  return function({handles.data(), handles.size()});
} catch (const std::exception& error) {
  core::fail("{}", error.what());
}

}  // namespace

void register_operator(std::string_view schema, OperatorFunction function,
                       const std::map<std::string, std::string>& derivative, std::string_view shape) {
  if (!function) throw Error("an operator needs a function");
  const auto run = [function = std::move(function)](const core::Schema& own,
                                                    std::span<const core::Value> arguments) {
    const Value result = call_host(function, own, arguments);
    return map_leaves(Bridge::inside(result), core::Rebuild::IfChanged, [&](const core::Value& leaf) {
      const bool is_borrowed = leaf.is_tensor() && leaf.tensor().storage().is_borrowed();
      return is_borrowed ? core::Value(adopt_borrowed(leaf.tensor(), arguments)) : leaf;
    });
  };
  in_public([&] { core::register_host_operator(schema, run, derivative, shape); });
}

}  // namespace rushlight
