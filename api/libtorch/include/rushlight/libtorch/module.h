// torch::jit: loading, calling, changing and saving a module.
#pragma once

#include <rushlight/libtorch/ivalue.h>

namespace rushlight::eager {
class Module;
}

#pragma GCC visibility push(default)
namespace rushlight::libtorch {

class Argument {
 public:
  Argument(std::string name, TypePtr type, optional<IValue> default_value)
      : name_(std::move(name)), type_(std::move(type)), default_value_(std::move(default_value)) {}

  const std::string& name() const { return name_; }
  const TypePtr& type() const { return type_; }
  const optional<IValue>& default_value() const { return default_value_; }

 private:
  std::string name_;
  TypePtr type_;
  optional<IValue> default_value_;
};

class FunctionSchema {
 public:
  FunctionSchema(std::string name, std::vector<Argument> arguments)
      : name_(std::move(name)), arguments_(std::move(arguments)) {}

  const std::string& name() const { return name_; }
  /// The first is `self`.
  const std::vector<Argument>& arguments() const { return arguments_; }

 private:
  std::string name_;
  std::vector<Argument> arguments_;
};

namespace jit {

using libtorch::IValue;
using libtorch::Stack;
using ExtraFilesMap = std::unordered_map<std::string, std::string>;
using Kwargs = std::unordered_map<std::string, IValue>;

/// A call of a method has failed.
class JITException : public Error {
 public:
  using Error::Error;
};

/// A method's IR, which can only be printed.
class Graph {
 public:
  explicit Graph(std::string text) : text_(std::move(text)) {}

  const std::string& toString() const { return text_; }
  friend std::ostream& operator<<(std::ostream& out, const Graph& graph) { return out << graph.text_; }

 private:
  std::string text_;
};

class Function {
 public:
  explicit Function(FunctionSchema schema) : schema_(std::move(schema)) {}

  const FunctionSchema& getSchema() const { return schema_; }
  const std::string& name() const { return schema_.name(); }
  size_t num_inputs() const { return schema_.arguments().size(); }

 private:
  FunctionSchema schema_;
};

template <class T>
struct Named {
  std::string name;
  T value;
};
class Method;
using NameModule = Named<Module>;
using NameValue = Named<IValue>;
using NameTensor = Named<Tensor>;

/// A handle. Its copies share the module's state.
class Module {
 public:
  /// An empty one, to be assigned to.
  Module() = default;

  IValue forward(const std::vector<IValue>& inputs, const Kwargs& keywords = {}) const {
    return call("forward", inputs, keywords);
  }
  /// Also runs the module's hooks.
  IValue operator()(const std::vector<IValue>& inputs) const;
  template <class... Ts>
  IValue run_method(const std::string& name, Ts&&... inputs) const {
    return call(name, std::array<IValue, sizeof...(Ts)>{IValue(std::forward<Ts>(inputs))...}, {});
  }
  Method get_method(const std::string& name) const;
  optional<Method> find_method(const std::string& name) const;
  std::vector<Method> get_methods() const;

  bool hasattr(const std::string& name) const;
  IValue attr(const std::string& name) const;
  IValue attr(const std::string& name, IValue otherwise) const {
    return hasattr(name) ? attr(name) : std::move(otherwise);
  }
  void setattr(const std::string& name, const IValue& value);

  std::vector<NameTensor> named_parameters(bool recurse = true) const;
  std::vector<NameTensor> named_buffers(bool recurse = true) const;
  std::vector<NameValue> named_attributes(bool recurse = true) const;
  std::vector<NameModule> named_children() const;
  /// This one comes first.
  std::vector<NameModule> named_modules() const;
  std::vector<Tensor> parameters(bool recurse = true) const;
  std::vector<Tensor> buffers(bool recurse = true) const;
  std::vector<IValue> attributes(bool recurse = true) const;
  std::vector<Module> children() const;
  std::vector<Module> modules() const;

  void train(bool on = true);
  void eval() { train(false); }
  bool is_training() const { return attr("training", true).toBool(); }
  void to(Device device, bool non_blocking = false);
  void to(ScalarType type, bool non_blocking = false);
  void to(Device device, ScalarType type, bool non_blocking = false);

  Module clone() const;
  Module deepcopy() const { return clone(); }
  void save(const std::string& path, const ExtraFilesMap& extra_files = {}) const;
  void save(std::ostream& out, const ExtraFilesMap& extra_files = {}) const;

  // Rushlight's own, which a host can put under `#ifdef RUSHLIGHT_LIBTORCH`.

  /// Returns when nothing is being compiled for this model.
  void wait_for_compiler() const;
  /// The model's totals. They include the backward passes that directly follow its calls.
  Stats stats() const;
  uint64_t compiled_calls() const;

 private:
  friend struct detail::Access;
  friend class Method;
  const eager::Module& handle() const;
  IValue call(string_view method, ArrayRef<IValue> inputs, const Kwargs& keywords) const;

  std::shared_ptr<const eager::Module> handle_;
};

class Method {
 public:
  IValue operator()(const std::vector<IValue>& inputs, const Kwargs& keywords = {}) const {
    return owner_.call(name_, inputs, keywords);
  }
  /// Replaces the inputs by the result.
  void run(Stack& stack) const { stack = {(*this)(stack)}; }

  const std::string& name() const { return name_; }
  Module owner() const { return owner_; }
  size_t num_inputs() const { return function().num_inputs(); }
  /// It lasts as long as the module.
  const Function& function() const;
  std::shared_ptr<Graph> graph() const;

 private:
  friend class Module;
  Method(Module owner, std::string name) : owner_(std::move(owner)), name_(std::move(name)) {}

  Module owner_;
  std::string name_;
};

using parameter_list = std::vector<Tensor>;
using buffer_list = std::vector<Tensor>;
using module_list = std::vector<Module>;
using named_parameter_list = std::vector<NameTensor>;
using named_buffer_list = std::vector<NameTensor>;
using named_attribute_list = std::vector<NameValue>;
using named_module_list = std::vector<NameModule>;

namespace script {
using jit::ExtraFilesMap;
using jit::Method;
using jit::Module;
}  // namespace script

/// Loads a TorchScript archive, or anything else that Rushlight loads. Without a device it is on the CPU.
/// Each of `extra_files` that the archive has is filled in.
Module load(const std::string& path, optional<Device> device, ExtraFilesMap& extra_files);
Module load(std::istream& in, optional<Device> device, ExtraFilesMap& extra_files);
Module load(const std::string& path, optional<Device> device = nullopt);
Module load(std::istream& in, optional<Device> device = nullopt);

/// A clone whose parameters require no gradients. The module must be in evaluation mode. Every method and
/// attribute is preserved.
Module freeze(const Module& module, const optional<std::vector<std::string>>& preserved = nullopt,
              bool optimize_numerics = true);
inline Module freeze_module(const Module& module, const std::vector<std::string>& /*preserved*/ = {}) {
  return freeze(module);
}
inline Module optimize_for_inference(const Module& module,
                                     const std::vector<std::string>& /*other_methods*/ = {}) {
  return freeze(module);
}
/// Rushlight optimizes when it runs.
inline void OptimizeFrozenGraph(std::shared_ptr<Graph>& /*graph*/, bool /*optimize_numerics*/ = true) {}

}  // namespace jit

namespace inductor {

/// Such a package holds machine code that calls libtorch, so the constructor throws.
class AOTIModelPackageLoader {
 public:
  explicit AOTIModelPackageLoader(const std::string& path, const std::string& model_name = "model");

  std::unordered_map<std::string, std::string> get_metadata() const;
  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const;
};

}  // namespace inductor
}  // namespace rushlight::libtorch
#pragma GCC visibility pop
