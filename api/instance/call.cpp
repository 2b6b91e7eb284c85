#include "api/instance/call.h"

#include <algorithm>

#include "api/instance/dry_run.h"
#include "api/instance/map_leaves.h"
#include "api/instance/pullback.h"
#include "autograd/tape.h"
#include "profiler/monitor.h"
#include "runtime/ir/coerce.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

using Tag = Value::Tag;

/// The model may write to a default, and the next call must not see that.
Value fresh_copy(const Value& value) {
  return map_leaves(value, Rebuild::Always, [](const Value& leaf) {
    return leaf.is_tensor() ? leaf.tensor().over_copy(leaf.tensor().storage().snapshot()) : leaf;
  });
}

/// A fast path for common arguments, which avoids the general type check.
bool plainly_fits(const Value& value, const Type& type) {
  if (type.is(TypeKind::Tensor)) return value.is(Tag::Tensor) && !type.layout && !type.is_defined;
  return (type.is(TypeKind::Int) && value.is(Tag::Int)) || (type.is(TypeKind::Float) && value.is(Tag::Float));
}

}  // namespace

Call::Call(Instance& instance, const Entry& entry, Instance::Turn turn)
    : instance_(instance), entry_(entry), turn_(std::move(turn)), scope_(&instance.context_.pool) {
  arguments_.push_back(instance.root_);
}

TensorRef Call::lend(void* first, Layout&& layout, bool writable) {
  return loans_.emplace_back(Loan{Tensor::borrow(first, std::move(layout), writable), nullptr}).tensor;
}

Value Call::lend(const Value& value) {
  return map_leaves(value, Rebuild::IfChanged, [this](const Value& leaf) { return lend_leaf(leaf); });
}

/// Gives the call its own Storage object, which can later become a copy without affecting the host's tensor.
Value Call::lend_leaf(const Value& leaf) {
  if (!leaf.is_tensor()) return objects_.emplace_back(leaf);
  const Tensor& original = leaf.tensor();
  Storage& memory = original.storage();
  const bool involves_a_gpu = instance_.context_.accelerator || memory.device();
  if (!memory.is_borrowed() && !involves_a_gpu) return leaf;
  Ref<Storage> storage;
  for (const Loan& loan : loans_) {
    if (loan.original == &original) return loan.tensor;
    if (loan.original != nullptr && &loan.original->storage() == &memory) {
      storage = Ref(&loan.tensor->storage());
    }
  }
  if (!storage && involves_a_gpu) storage = lend_to_device(memory);
  if (storage.get() == &memory) return loans_.emplace_back(Loan{TensorRef(&leaf.tensor()), &original}).tensor;
  if (!storage) {
    storage =
        Storage::borrow(const_cast<std::byte*>(memory.data()), memory.size(), memory.is_plainly_writable());
  }
  const TensorRef lent = original.over_copy(std::move(storage));
  lent->is_marked = original.is_marked;
  return loans_.emplace_back(Loan{lent, &original}).tensor;
}

const Value* Call::find_keyword(std::string_view name) const {
  for (const auto& [keyword, value] : keywords_) {
    if (keyword == name) return &value;
  }
  return nullptr;
}

std::string Call::text(size_t positional_count) const {
  std::string seen;
  for (size_t i = 1; i <= positional_count; ++i) seen += ", " + describe(arguments_[i]);
  for (const auto& [keyword, value] : keywords_) seen += fmt::format(", {}={}", keyword, describe(value));
  return fmt::format("{}({})", entry_.name(), seen.erase(0, 2));
}

void Call::reject(std::string_view fault) const {
  fail("{}: expected {}, but got {}", fault, entry_.signature(), text(positional_count_));
}

void Call::bind_arguments() {
  const std::span<const Parameter> parameters = entry_.parameters();
  positional_count_ = arguments_.size() - 1;
  if (positional_count_ > parameters.size()) reject("too many arguments");
  for (const auto& [keyword, value] : keywords_) {
    const auto open = parameters.subspan(positional_count_);
    if (std::ranges::find(open, keyword, &Parameter::name) == open.end()) {
      reject(fmt::format("the keyword '{}' is unknown or repeats an argument", keyword));
    }
  }
  for (const Parameter& parameter : parameters.subspan(positional_count_)) {
    const Value* given = find_keyword(parameter.name);
    if (given == nullptr && !parameter.default_value) {
      reject(fmt::format("the argument '{}' is missing", parameter.name));
    }
    arguments_.push_back(given != nullptr ? *given : fresh_copy(*parameter.default_value));
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    Value& argument = arguments_[i + 1];
    if (plainly_fits(argument, *parameter.type)) continue;
    if (argument.is_none() && parameter.type->is(TypeKind::Tensor) && entry_.takes_undefined_tensors())
      argument = TensorRef();
    std::optional<Value> fitted = coerce(argument, parameter.type);
    if (!fitted) {
      reject(fmt::format("the argument '{}' must be {}", parameter.name, to_string(*parameter.type)));
    }
    argument = std::move(*fitted);
  }
  keywords_.clear();
}

/// Prepares a result for the host. A constant of the code is shared by all clones, so the host gets a
/// copy-on-write storage. The host cannot handle view flags, so it gets a copy of a conjugate or negative
/// view.
Value Call::release_leaf(const Value& leaf) {
  if (!leaf.is_tensor()) return objects_.emplace_back(leaf);
  if (leaf.tensor().has_flags()) return leaf.tensor().resolved();
  const Storage& storage = leaf.tensor().storage();
  if (storage.is_plainly_writable() || storage.is_borrowed() || storage.freeze().epoch == instance_.epoch_) {
    return leaf;
  }
  return leaf.tensor().over_copy(storage.snapshot());
}

/// Copies borrowed memory that the module has kept. It must not outlive the call, so the copy is made even if
/// it exceeds the memory limit.
void Call::take_over(Storage& storage) {
  try {
    storage.own(storage.size());
  } catch (const OutOfMemory&) {
    const Pool::Scope unlimited(nullptr);
    storage.own(storage.size());
  }
}

bool Call::is_kept(const Storage& storage) const {
  const auto holds_it = [&](const Value& holder) { return reaches_storage(holder, storage); };
  return holds_it(instance_.root_) || std::ranges::any_of(objects_, holds_it);
}

void Call::end_loans() {
  arguments_.clear();
  if (instance_.context_.accelerator) return end_loans_on_device();
  for (const Loan& loan : loans_) {
    Storage& storage = loan.tensor->storage();
    if (!storage.is_borrowed() || (loan.tensor->use_count() == 1 && storage.use_count() == 1)) continue;
    if (is_kept(storage)) take_over(storage);
  }
}

Setting<bool> Call::enter(Watcher* watcher) {
  if (instance_.is_in_a_call_) fail("an operator cannot call the module that is calling it; call a clone");
  instance_.context_.interruption.begin(watcher);
  return {instance_.is_in_a_call_, true};
}

template <class Work>
Value Call::complete(Watcher* watcher, const Work& work) {
  const Setting<bool> in_a_call = enter(watcher);
  if (instance_.context_.accelerator) join_overlapping_loans();
  Value result;
  try {
    result = map_leaves(work(), Rebuild::IfChanged, [this](const Value& leaf) { return release_leaf(leaf); });
    instance_.context_.interruption.poll(Interruption::Small);  // For a request during the last operator.
  } catch (...) {
    end_loans();
    throw;
  }
  end_loans();
  if (!instance_.context_.accelerator) return result;
  return map_leaves(result, Rebuild::IfChanged, [this](const Value& leaf) { return deliver(leaf); });
}

template <class Work>
Value Call::complete_and_report(Watcher* watcher, const Work& work) {
  Value result = complete(watcher, work);
  instance_.monitor_.deliver();
  return result;
}

void Call::prepare(Watcher* watcher) {
  instance_.wait_for_compiler();
  complete_and_report(watcher, [&] {
    bind_arguments();
    dry_run(entry_.method(), {arguments_.data(), arguments_.size()}, *instance_.epoch_, instance_.context_);
    return Value();
  });
}

CallOutcome Call::measure(Watcher* watcher) {
  instance_.wait_for_compiler();
  const std::string as_given = text();
  CallOutcome outcome;
  complete_and_report(watcher, [&] {
    bind_arguments();
    outcome = timed_dry_run(entry_.method(), {arguments_.data(), arguments_.size()}, *instance_.epoch_,
                            instance_.context_, instance_.monitor_);
    return Value();
  });
  outcome.call = as_given;
  return outcome;
}

Value Call::run(Watcher* watcher, Pullback* pullback) {
  return complete_and_report(watcher, [&] {
    bind_arguments();
    const std::span<Value> arguments(arguments_.data(), arguments_.size());
    Method& method = entry_.method();
    Context& context = instance_.context_;
    if (pullback == nullptr && !method.needs_tape(arguments[0]))
      return instance_.tape_.run_unrecorded(method, arguments, context);
    const auto work = [&](Tape& tape, Edges& outputs) {
      tape.escapes = pullback != nullptr;
      return pullback != nullptr ? pullback->record(arguments, context, outputs)
                                 : method.call(arguments, context);
    };
    return instance_.tape_.run(method, arguments, context, std::ref(work));
  });
}

Value Call::run_shared(const Value& self, const std::function<Value(std::span<Value>)>& work) {
  const Setting<bool> in_a_call = enter(nullptr);
  arguments_[0] = self;
  bind_arguments();
  return work({arguments_.data(), arguments_.size()});
}

Value Call::run_backward(const Pullback& pullback, bool with_parameters, Watcher* watcher) {
  return complete_and_report(watcher, [&] {
    return pullback.pull({arguments_.data() + 1, arguments_.size() - 1}, with_parameters, instance_.context_);
  });
}

}  // namespace rushlight::core
