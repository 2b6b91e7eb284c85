#include "api/eager/shared_module.h"

#include "api/instance/call.h"
#include "api/instance/map_leaves.h"
#include "operators/elementwise/copy.h"
#include "runtime/ir/coerce.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

Options options_for(std::optional<int> gpu, int threads) {
  Options options;
  options.threads = threads;
  options.seed = 0;  // Each call borrows its thread's stream.
  if (gpu) options.device = fmt::format("cuda:{}", *gpu);
  return options;
}

struct LoadedModels {
  static LoadedModels& get() {
    static auto* loaded = new LoadedModels;
    return *loaded;
  }

  std::mutex mutex;
  std::vector<std::weak_ptr<SharedModule>> models;
};

}  // namespace

SharedModule::SharedModule(std::shared_ptr<Instance> instance, std::optional<int> gpu, int threads)
    : instance_(std::move(instance)), root_(instance_->root_), gpu_(gpu), threads_(threads) {}

SharedModule::~SharedModule() {
  callees_.clear();
  instance_ = nullptr;
  root_ = {};
  // The shared tape holds the parameters of a module that was recorded.
  SharedTape& shared = SharedTape::get();
  if (const std::unique_lock lock(shared.mutex, std::try_to_lock); lock) shared.history.sweep_now();
}

std::shared_ptr<SharedModule> SharedModule::adopt(std::shared_ptr<Instance> instance, std::optional<int> gpu,
                                                  int threads) {
  std::shared_ptr<SharedModule> model(new SharedModule(std::move(instance), gpu, threads));
  model->self_ = model;
  LoadedModels& loaded = LoadedModels::get();
  const std::lock_guard lock(loaded.mutex);
  std::erase_if(loaded.models, [](const auto& other) { return other.expired(); });
  loaded.models.push_back(model);
  return model;
}

std::shared_ptr<SharedModule> SharedModule::load(const Input& input, std::optional<int> gpu) {
  const int threads = eager_threads();
  return adopt(Instance::load(input, options_for(gpu, threads)), gpu, threads);
}

std::shared_ptr<SharedModule> SharedModule::owner_of(const Value& object) {
  LoadedModels& loaded = LoadedModels::get();
  std::unique_lock lock(loaded.mutex);
  const std::vector<std::weak_ptr<SharedModule>> models = loaded.models;
  lock.unlock();
  const auto is_it = [&](const Attribute& attribute) { return identical(attribute.value(), object); };
  for (const std::weak_ptr<SharedModule>& weak : models) {
    std::shared_ptr<SharedModule> model = weak.lock();
    if (!model) continue;
    const auto turn = model->take_turn();
    if (identical(model->root_, object) || std::ranges::any_of(list_attributes(model->root_), is_it))
      return model;
  }
  return nullptr;
}

const Function& SharedModule::find_method(const Value& self, std::string_view name) {
  const Type& type = *self.object().type();
  const Function* function = type.find_method(name);
  if (function != nullptr && !function->schema().parameters.empty()) return *function;
  std::string names;
  for (const Function* method : type.methods) names += (names.empty() ? "" : ", ") + method->schema().name;
  fail("the module has no method '{}'; it has {}", name, names.empty() ? "none" : names);
}

Callee& SharedModule::callee_of(const Value& self, std::string_view name) {
  for (Callee& callee : callees_) {
    if (callee.self.counted() == self.counted() && callee.entry.name() == name) return callee;
  }
  const Pool::Scope outlives_the_call(nullptr);
  const LibraryFloatScope float_scope;
  return callees_.emplace_back(self, find_method(self, name), instance_->engine());
}

/// A constant of the code is shared by all calls, so the host gets a storage that is copied when it is
/// written.
Value SharedModule::deliver(const Value& result) const {
  return map_leaves(result, Rebuild::IfChanged, [this](const Value& leaf) -> Value {
    if (!leaf.is_tensor()) return leaf;
    const Tensor& tensor = leaf.tensor();
    const Storage& storage = tensor.storage();
    const bool is_constant = !storage.is_plainly_writable() && storage.freeze().epoch != instance_->epoch_ &&
                             !may_have_history(tensor) && !tensor.has_expired_history;
    return is_constant ? tensor.over_copy(storage.snapshot()) : leaf;
  });
}

Value SharedModule::call(const Value& self, std::string_view name, std::span<const Value> arguments,
                         Keywords keywords) {
  const auto turn = take_turn();
  if (threads_ != eager_threads() && !instance_->is_in_a_call_) replace_engine(gpu_, eager_threads());
  Callee& callee = callee_of(self, name);
  Context& context = instance_->context_;
  Call call(*instance_, callee.entry);
  for (const Value& argument : arguments) call.add(argument);
  for (const auto& [keyword, value] : keywords) call.add(keyword, value);
  const auto work = [&](std::span<Value> bound) {
    Tensors given;
    for (const Value& argument : bound) list_tensors(argument, given);
    if (const std::optional<int> gpu = gpu_among(given); gpu && gpu != gpu_) {
      fail("an argument is on cuda:{} but the module is on {}; move one of them with to()", *gpu,
           gpu_ ? fmt::format("cuda:{}", *gpu_) : "the CPU");
    }
    const StreamLoan stream(context);
    const Callee::Surroundings around{context, *instance_->epoch_, instance_->program(), self_,
                                      expects_gradients_};
    if (!gpu_) return deliver(callee.call(bound, around));
    // The host may have written to the module's tensors, and may read them afterwards.
    const auto settle_everything = [&] {
      settle_all(given);
      if (expects_gradients_) visit_tensors(root_, [](Tensor& tensor) { tensor.storage().settle(); });
    };
    settle_everything();
    Value result = deliver(callee.call(bound, around));
    settle_everything();
    place_results(result, context, [&](const Storage& storage) {
      return has_storage(given, storage) || reaches_storage(root_, storage);
    });
    return result;
  };
  return call.run_shared(self, std::ref(work));
}

bool SharedModule::try_backward(std::optional<int> gpu, const std::function<void(Method&, Context&)>& walk) {
  const std::unique_lock turn(mutex_, std::try_to_lock);
  if (!turn || gpu != gpu_ || threads_ != eager_threads() || instance_->is_in_a_call_) return false;
  instance_->context_.interruption.begin(nullptr);
  walk(*SharedTape::get().last_method, instance_->context_);
  return true;
}

void SharedModule::replace_engine(std::optional<int> gpu, int threads) {
  std::shared_ptr<Instance> next = instance_->under(options_for(gpu, threads));
  SharedTape& shared = SharedTape::get();
  const std::lock_guard lock(shared.mutex);
  shared.last_recorder.reset();
  callees_.clear();
  instance_ = std::move(next);
  gpu_ = gpu;
  threads_ = threads;
}

void SharedModule::move(std::optional<int> gpu) {
  const auto turn = take_turn();
  if (gpu == gpu_) return;
  replace_engine(gpu, threads_);
  // Constants stay on the host, and a GPU has a copy of them.
  visit_tensors(root_, [&](Tensor& tensor) {
    Storage& storage = tensor.storage();
    if (!storage.is_plainly_writable() || !storage.device()) return storage.settle();
    if (storage.is_borrowed()) storage.own(storage.size());
    move_home(storage, instance_->context_.accelerator.get());
  });
}

void SharedModule::set_attribute(const Value& self, std::string_view name, const Value& value) {
  const auto turn = take_turn();
  const Attribute attribute = find_attribute(self, name);
  std::optional<Value> fitted = coerce(value, attribute.field().type);
  if (!fitted) {
    fail("the attribute '{}' must be {}, but got {}", name, to_string(*attribute.field().type),
         describe(value));
  }
  Tensors given;
  list_tensors(*fitted, given);
  if (std::ranges::any_of(given, [](const TensorRef& tensor) { return may_have_history(*tensor); }))
    expect_gradients();
  if (!identical(attribute.value(), *fitted)) attribute.owner->set(attribute.slot, std::move(*fitted));
}

void SharedModule::train(const Value& self, bool on) {
  const auto turn = take_turn();
  for (const Attribute& attribute : list_attributes(self)) {
    if (attribute.field().name == "training" && identical(attribute.value(), !on))
      instance_->writer_.write(attribute, on);
  }
}

void SharedModule::convert(const Value& self, DType dtype) {
  const auto turn = take_turn();
  const LibraryFloatScope float_scope;
  for (const Attribute& attribute : list_attributes(self)) {
    if (attribute.field().role == Type::Field::Role::Attribute || !attribute.value().is_tensor()) continue;
    Tensor& tensor = attribute.value().tensor();
    if (tensor.dtype() == dtype) continue;
    if (tensor.is_marked && category(dtype) < category(DType::F32))
      fail("'{}' requires a gradient, so it cannot become {}", attribute.name, name_of(dtype));
    if (tensor.has_flags())
      refuse("'{}' is sparse, quantized or a conjugate view, so its dtype cannot change", attribute.name);
    const Layout* like = &tensor.layout();
    const TensorRef converted = Tensor::empty(layout_following(dtype, tensor.sizes(), {&like, 1}));
    copy_elements(*converted, tensor);
    if (tensor.storage().freeze()) converted->storage().set_freeze(Freeze::in(instance_->epoch_));
    replace_elements(tensor, *converted);
  }
}

std::shared_ptr<SharedModule> SharedModule::clone(bool keeps_marks) {
  const auto turn = take_turn();
  std::shared_ptr<Instance> copy = instance_->clone();
  visit_tensors(copy->root_, [&](Tensor& tensor) {
    tensor.grad = {};
    tensor.is_marked &= keeps_marks;
    tensor.has_expired_history = tensor.is_behind_expired_history = false;
  });
  return adopt(std::move(copy), gpu_, threads_);
}

}  // namespace rushlight::core
