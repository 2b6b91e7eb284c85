#include "api/eager/shared_module.h"
#include "api/include/rushlight/eager.hpp"
#include "api/library/bridge.h"
#include "runtime/ir/text/printer.h"
#include "runtime/support/system.h"

namespace rushlight::eager {
namespace {

Attribute::Kind kind_of(const core::Type::Field& field, const core::Value& value) {
  using Role = core::Type::Field::Role;
  if (field.role == Role::Attribute)
    return core::is_module(value) ? Attribute::Kind::Module : Attribute::Kind::Plain;
  return field.role == Role::Parameter ? Attribute::Kind::Parameter : Attribute::Kind::Buffer;
}

}  // namespace

bool is_module(const Value& value) noexcept { return core::is_module(Bridge::inside(value)); }

Module::Module(std::shared_ptr<core::SharedModule> model)
    : model_(std::move(model)), object_(Bridge::wrap(model_->root())) {}

Module Module::load(const std::string& path, Gpu gpu) {
  return in_public([&] { return Module(core::SharedModule::load(core::Input::open(path), gpu)); });
}

Module Module::load_from_memory(std::string_view bytes, Gpu gpu) {
  return in_public([&] { return Module(core::SharedModule::load(core::Input::over(bytes), gpu)); });
}

Module Module::of(const Value& object) {
  return in_public([&] {
    const core::Value& inner = Bridge::inside(object);
    std::shared_ptr<core::SharedModule> model =
        is_module(object) ? core::SharedModule::owner_of(inner) : nullptr;
    if (!model) core::fail("the value is no module of a model that is loaded");
    return Module(std::move(model), object);
  });
}

Module Module::submodule(const Value& object) const {
  if (!is_module(object)) throw Error("the value is no module");
  return {model_, object};
}

core::SharedModule& Module::whole(const char* action) const {
  if (!identical(Bridge::inside(object_), model_->root()))
    core::refuse("{} is supported for a whole model, and not for one of its submodules", action);
  return *model_;
}

Value Module::call(std::string_view method, Span<Value> arguments,
                   Span<std::pair<std::string_view, Value>> keywords) const {
  return in_public([&] {
    core::SmallVector<std::pair<std::string_view, core::Value>, 2> named;
    for (const auto& [name, value] : keywords) named.emplace_back(name, Bridge::inside(value));
    return Bridge::wrap(model_->call(Bridge::inside(object_), method, Bridge::inside(arguments),
                                     {named.data(), named.size()}));
  });
}

bool Module::has_method(std::string_view name) const {
  return Bridge::inside(object_).object().type()->find_method(name) != nullptr;
}

std::vector<std::string> Module::method_names() const {
  std::vector<std::string> names;
  for (const core::Function* method : Bridge::inside(object_).object().type()->methods) {
    const core::Schema& schema = method->schema();
    if (!schema.parameters.empty()) names.push_back(schema.name);
  }
  return names;
}

std::vector<Parameter> Module::parameters_of(std::string_view method) const {
  return in_public([&] {
    std::vector<Parameter> found;
    for (const core::Parameter& parameter :
         core::SharedModule::find_method(Bridge::inside(object_), method).schema().parameters) {
      found.push_back({parameter.name, to_string(*parameter.type), std::nullopt});
      if (parameter.default_value)
        found.back().default_value = Bridge::wrap(snapshot_of(*parameter.default_value));
    }
    return found;
  });
}

std::string Module::graph(std::string_view method) const {
  return in_public(
      [&] { return to_string(core::SharedModule::find_method(Bridge::inside(object_), method).graph()); });
}

std::vector<Attribute> Module::attributes() const {
  const auto turn = model_->take_turn();
  const core::Object& object = Bridge::inside(object_).object();
  std::vector<Attribute> found;
  for (const core::Type::Field& field : object.type()->fields) {
    const core::Value& value = object.get(found.size());
    found.push_back({field.name, kind_of(field, value), Bridge::wrap(value)});
  }
  return found;
}

std::optional<Value> Module::find_attribute(std::string_view name) const {
  const auto turn = model_->take_turn();
  const core::Object& object = Bridge::inside(object_).object();
  if (const std::optional<size_t> slot = object.type()->find_field(name)) {
    const core::Value& value = object.get(*slot);
    if (value.is_tensor() && value.tensor().is_marked) model_->expect_gradients();
    return Bridge::wrap(value);
  }
  for (const auto& [constant, value] : object.type()->constants) {
    if (constant == name) return Bridge::wrap(snapshot_of(value));
  }
  return std::nullopt;
}

void Module::set_attribute(std::string_view name, const Value& value) const {
  in_public([&] { model_->set_attribute(Bridge::inside(object_), name, Bridge::inside(value)); });
}

void Module::train(bool on) const {
  in_public([&] { model_->train(Bridge::inside(object_), on); });
}

void Module::expect_gradients() const { model_->expect_gradients(); }

void Module::convert(DType dtype) const {
  in_public(
      [&] { model_->convert(Bridge::inside(object_), core::dtype_from_code(static_cast<int64_t>(dtype))); });
}

void Module::move(Gpu gpu) const {
  in_public([&] { whole("moving to a device").move(gpu); });
}

Module Module::clone() const {
  return in_public([&] { return Module(whole("cloning").clone(true)); });
}

Module Module::freeze() const {
  return in_public([&] { return Module(whole("freezing").clone(false)); });
}

std::string Module::archive(const std::map<std::string, std::string>& extra_files) const {
  const auto turn = model_->take_turn();
  return in_public([&] { return whole("saving").instance().archive(extra_files); });
}

void Module::save(const std::string& path, const std::map<std::string, std::string>& extra_files) const {
  in_public([&] { core::replace_file(path, archive(extra_files)); });
}

std::map<std::string, std::string> Module::extra_files() const {
  const auto turn = model_->take_turn();
  return model_->instance().extra_files();
}

Stats Module::stats() const {
  const auto turn = model_->take_turn();
  return static_cast<const Stats&>(model_->instance().stats());
}

uint64_t Module::compiled_calls() const {
  const auto turn = model_->take_turn();
  return model_->instance().stats().compiled_calls;
}

void Module::wait_for_compiler() const {
  const auto turn = model_->take_turn();
  in_public([&] { model_->instance().wait_for_compiler(); });
}

}  // namespace rushlight::eager
