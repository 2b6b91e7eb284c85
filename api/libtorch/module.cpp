#include <mutex>

#include "api/libtorch/access.h"

namespace rushlight::libtorch::jit {
namespace {

using detail::Access;
using detail::translated;
using AttributeKind = eager::Attribute::Kind;

/// Each attribute with its dotted name and its module, a submodule before its own.
void visit_attributes(const eager::Module& module, const std::string& prefix, bool recurse,
                      const std::function<void(const eager::Module&, eager::Attribute&)>& visit) {
  for (eager::Attribute& attribute : module.attributes()) {
    attribute.name.insert(0, prefix);
    visit(module, attribute);
    if (recurse && attribute.kind == AttributeKind::Module)
      visit_attributes(module.submodule(attribute.value), attribute.name + ".", true, visit);
  }
}

std::vector<NameTensor> tensors_of(const eager::Module& module, AttributeKind kind, bool recurse) {
  std::vector<NameTensor> found;
  visit_attributes(module, "", recurse,
                   [&](const eager::Module& /*owner*/, const eager::Attribute& attribute) {
                     if (attribute.kind == kind && attribute.value.kind() == Value::Kind::Tensor)
                       found.push_back({attribute.name, Access::wrap(attribute.value.to_tensor())});
                   });
  return found;
}

void add_submodules(const eager::Module& module, bool recurse, std::vector<NameModule>& found) {
  visit_attributes(module, "", recurse, [&](const eager::Module& owner, const eager::Attribute& attribute) {
    if (attribute.kind == AttributeKind::Module)
      found.push_back({attribute.name, Access::wrap(owner.submodule(attribute.value))});
  });
}

template <class T>
std::vector<T> without_names(const std::vector<Named<T>>& named) {
  std::vector<T> values;
  for (const Named<T>& one : named) values.push_back(one.value);
  return values;
}

Module loaded(const eager::Module& module, ExtraFilesMap& extra_files) {
  for (auto& [name, contents] :
       extra_files.empty() ? std::map<std::string, std::string>() : module.extra_files()) {
    if (extra_files.contains(name)) extra_files[name] = std::move(contents);
  }
  return Access::wrap(module);
}

/// Rushlight's name for the method that runs the hooks around `forward`.
constexpr std::string_view with_hooks = "__call__";

[[noreturn]] void refuse_inductor() {
  detail::refuse(
      "AOTIModelPackageLoader is not supported, since such a package holds machine code that calls libtorch; "
      "save "
      "the model with torch.export.save or torch.jit.save, and load it with torch::jit::load");
}

}  // namespace

const eager::Module& Module::handle() const {
  if (!handle_) detail::fail("the module is empty; assign to it what torch::jit::load returns");
  return *handle_;
}

IValue Module::call(string_view method, ArrayRef<IValue> inputs, const Kwargs& keywords) const {
  std::vector<std::pair<string_view, Value>> named;
  for (const auto& [name, value] : keywords) named.emplace_back(name, Access::inside(value));
  return translated<JITException>(
      [&] { return Access::wrap(handle().call(method, Access::inside(inputs), named)); });
}

IValue Module::operator()(const std::vector<IValue>& inputs) const {
  return call(handle().has_method(with_hooks) ? with_hooks : "forward", inputs, {});
}

optional<Method> Module::find_method(const std::string& name) const {
  return handle_ && handle_->has_method(name) ? optional(Method(*this, name)) : nullopt;
}

Method Module::get_method(const std::string& name) const {
  if (!handle().has_method(name)) detail::fail("the module has no method '" + name + "'");
  return {*this, name};
}

std::vector<Method> Module::get_methods() const {
  std::vector<Method> methods;
  for (const std::string& name : handle().method_names()) {
    if (name != with_hooks) methods.push_back({*this, name});
  }
  return methods;
}

const Function& Method::function() const {
  // Hosts keep a reference to the schema of a temporary Method. Equal signatures share one, so the table
  // stays small.
  static std::mutex mutex;
  static auto* known = new std::map<std::string, Function>;
  std::string signature = name_;
  std::vector<Argument> arguments;
  for (const eager::Parameter& parameter : translated([&] { return owner_.handle().parameters_of(name_); })) {
    const optional<Value>& given = parameter.default_value;
    signature += str(' ', parameter.name, ':', parameter.type, given ? "=" + given->text() : "");
    arguments.emplace_back(parameter.name, std::make_shared<Type>(parameter.type),
                           given ? optional(Access::wrap(*given)) : optional<IValue>());
  }
  const std::lock_guard lock(mutex);
  return known->try_emplace(signature, FunctionSchema(name_, std::move(arguments))).first->second;
}

std::shared_ptr<Graph> Method::graph() const {
  return translated([&] { return std::make_shared<Graph>(owner_.handle().graph(name_)); });
}

bool Module::hasattr(const std::string& name) const { return handle_ && handle_->find_attribute(name); }

IValue Module::attr(const std::string& name) const {
  optional<Value> found = handle().find_attribute(name);
  if (!found) detail::fail("the module has no attribute '" + name + "'");
  return Access::wrap(std::move(*found));
}

void Module::setattr(const std::string& name, const IValue& value) {
  translated([&] { handle().set_attribute(name, Access::inside(value)); });
}

std::vector<NameTensor> Module::named_parameters(bool recurse) const {
  handle().expect_gradients();
  return tensors_of(handle(), AttributeKind::Parameter, recurse);
}

std::vector<NameTensor> Module::named_buffers(bool recurse) const {
  return tensors_of(handle(), AttributeKind::Buffer, recurse);
}

std::vector<NameValue> Module::named_attributes(bool recurse) const {
  std::vector<NameValue> found;
  visit_attributes(handle(), "", recurse,
                   [&](const eager::Module& /*owner*/, const eager::Attribute& attribute) {
                     found.push_back({attribute.name, Access::wrap(attribute.value)});
                   });
  return found;
}

std::vector<NameModule> Module::named_children() const {
  std::vector<NameModule> found;
  add_submodules(handle(), false, found);
  return found;
}

std::vector<NameModule> Module::named_modules() const {
  std::vector<NameModule> found{{"", *this}};
  add_submodules(handle(), true, found);
  return found;
}

std::vector<Tensor> Module::parameters(bool recurse) const {
  return without_names(named_parameters(recurse));
}
std::vector<Tensor> Module::buffers(bool recurse) const { return without_names(named_buffers(recurse)); }
std::vector<IValue> Module::attributes(bool recurse) const {
  return without_names(named_attributes(recurse));
}
std::vector<Module> Module::children() const { return without_names(named_children()); }
std::vector<Module> Module::modules() const { return without_names(named_modules()); }

void Module::train(bool on) {
  translated([&] { handle().train(on); });
}

void Module::to(Device device, bool /*non_blocking*/) {
  translated([&] { handle().move(detail::gpu_of(device)); });
}

void Module::to(ScalarType type, bool /*non_blocking*/) {
  translated([&] { handle().convert(static_cast<DType>(type)); });
}

void Module::to(Device device, ScalarType type, bool /*non_blocking*/) {
  to(device);
  to(type);
}

Module Module::clone() const {
  return translated([&] { return Access::wrap(handle().clone()); });
}

void Module::save(const std::string& path, const ExtraFilesMap& extra_files) const {
  translated([&] { handle().save(path, {extra_files.begin(), extra_files.end()}); });
}

void Module::save(std::ostream& out, const ExtraFilesMap& extra_files) const {
  const std::string bytes = translated([&] {
    return handle().archive({extra_files.begin(), extra_files.end()});
  });
  if (!out.write(bytes.data(), std::ssize(bytes))) detail::fail("the module cannot be written to the stream");
}

void Module::wait_for_compiler() const {
  translated([&] { handle().wait_for_compiler(); });
}

Stats Module::stats() const { return handle().stats(); }
uint64_t Module::compiled_calls() const { return handle().compiled_calls(); }

Module load(const std::string& path, optional<Device> device, ExtraFilesMap& extra_files) {
  const eager::Gpu gpu = detail::gpu_of(device.value_or(kCPU));
  return translated([&] { return loaded(eager::Module::load(path, gpu), extra_files); });
}

Module load(std::istream& in, optional<Device> device, ExtraFilesMap& extra_files) {
  const eager::Gpu gpu = detail::gpu_of(device.value_or(kCPU));
  // As in libtorch, the archive is the whole stream, wherever its position is.
  if (!in.seekg(0)) in.clear();
  std::ostringstream bytes;
  bytes << in.rdbuf();
  return translated([&] { return loaded(eager::Module::load_from_memory(bytes.view(), gpu), extra_files); });
}

Module load(const std::string& path, optional<Device> device) {
  ExtraFilesMap none;
  return load(path, device, none);
}

Module load(std::istream& in, optional<Device> device) {
  ExtraFilesMap none;
  return load(in, device, none);
}

Module freeze(const Module& module, const optional<std::vector<std::string>>& /*preserved*/,
              bool /*optimize_numerics*/) {
  if (module.hasattr("training") && module.is_training())
    detail::fail("only a module in evaluation mode can be frozen; call eval() first");
  return translated([&] { return Access::wrap(Access::inside(module).freeze()); });
}

}  // namespace rushlight::libtorch::jit

namespace rushlight::libtorch::inductor {

AOTIModelPackageLoader::AOTIModelPackageLoader(const std::string& /*path*/,
                                               const std::string& /*model_name*/) {
  jit::refuse_inductor();
}

std::unordered_map<std::string, std::string> AOTIModelPackageLoader::get_metadata() const {
  jit::refuse_inductor();
}
std::vector<Tensor> AOTIModelPackageLoader::run(const std::vector<Tensor>& /*inputs*/) const {
  jit::refuse_inductor();
}

}  // namespace rushlight::libtorch::inductor
