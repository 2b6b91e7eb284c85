#include "api/eager/repeatable_call.h"

#include "api/instance/map_leaves.h"
#include "interpreter/interpret.h"
#include "operators/elementwise/copy.h"
#include "runtime/kernel/accelerator.h"

namespace rushlight::core {
namespace {

/// Comparing each result with the others takes quadratic time.
constexpr size_t most_deferred_tensors = 256;

bool has_tensor(std::span<const TensorRef> tensors, const Tensor& tensor) {
  return std::ranges::count(tensors, &tensor, &TensorRef::get) > 0;
}

TensorRef copy_for_later(const Tensor& tensor, const Context& context) {
  const Storage& storage = tensor.storage();
  if (storage.device()) return tensor.over_copy(storage.snapshot_on(*context.accelerator));
  if (tensor.has_flags()) return tensor.over_copy(storage.snapshot());
  const Reach reach = tensor.layout().reach();
  const int64_t size = element_size(tensor.dtype());
  // A column of a large table is gathered. Anything else keeps its strides, on which `view` depends.
  if (reach.high - reach.low > 4 * tensor.numel()) return contiguous_copy(tensor, tensor.dtype());
  const Ref<Storage> copy = Storage::allocate((reach.high - reach.low) * size);
  if (copy->size() > 0) storage.read(copy->edit(), (tensor.offset() + reach.low) * size, copy->size());
  return TensorRef::make(copy, tensor.layout(), -reach.low);
}

}  // namespace

ArgumentWatch::ArgumentWatch(std::span<const Value> given) : arguments(given.begin() + 1, given.end()) {
  for (const Value& argument : arguments) list_tensors(argument, tensors);
  for (const TensorRef& tensor : tensors) versions_.push_back(tensor->storage().version());
}

bool ArgumentWatch::saw_pure_call(const Tensors& results, const StateView& state, const Epoch& epoch) const {
  if (tensors.size() + results.size() > most_deferred_tensors || !state.is_current(epoch)) return false;
  Tensors now;
  for (const Value& argument : arguments) {
    if (argument.is(Value::Tag::Object)) return false;
    list_tensors(argument, now);
  }
  if (!std::ranges::equal(now, tensors, {}, &TensorRef::get, &TensorRef::get)) return false;
  for (size_t index = 0; index < tensors.size(); ++index) {
    if (was_written(index) && is_differentiable(tensors[index])) return false;
  }
  for (size_t index = 0; index < results.size(); ++index) {
    const Tensor& result = *results[index];
    const std::span earlier(results.data(), index);
    if (!is_differentiable(results[index]) || has_tensor(earlier, result) ||
        has_tensor({tensors.data(), tensors.size()}, result))
      continue;
    const Storage& storage = result.storage();
    if (has_storage(earlier, storage) || has_storage(tensors, storage)) return false;
    // Nothing but the result holds a new storage, so there is no need to search the module.
    if (storage.use_count() == 1 && result.use_count() <= 2) continue;
    const auto is_viewed_leaf = [&](const StateView::Held& held) {
      return held.is_marked && &held.original->storage() == &storage && held.original.get() != &result;
    };
    if (std::ranges::any_of(state.tensors(), is_viewed_leaf)) return false;
  }
  return true;
}

RepeatableCall::RepeatableCall(const Function& method, std::shared_ptr<Program> program, Ref<StateView> state,
                               const ArgumentWatch& watch, const Context& context)
    : method_(method),
      program_(std::move(program)),
      generator_(context.generator),
      gpu_(context.accelerator ? std::optional(context.accelerator->device()) : std::nullopt),
      state_(std::move(state)) {
  const auto copied = [&](const Value& leaf) -> Value {
    if (!leaf.is_tensor()) return leaf;
    const size_t first =
        std::ranges::find(watch.tensors, &leaf.tensor(), &TensorRef::get) - watch.tensors.begin();
    TensorRef copy = first < sources_.size() ? sources_[first].copy : copy_for_later(leaf.tensor(), context);
    copy->is_marked = leaf.tensor().is_marked;
    sources_.push_back({copy});
    return copy;
  };
  arguments_.push_back(state_->copy());
  for (const Value& argument : watch.arguments)
    arguments_.push_back(map_leaves(argument, Rebuild::Always, copied));
}

void RepeatableCall::defer(const ArgumentWatch& watch, const Tensors& results) {
  for (size_t index = 0; index < watch.tensors.size(); ++index) {
    Tensor& argument = *watch.tensors[index];
    if (argument.is_marked) {
      sources_[index].leaf = watch.tensors[index];
    } else if (may_have_history(argument) || argument.has_expired_history) {
      SharedTape& shared = SharedTape::get();
      const std::lock_guard lock(shared.mutex);
      sources_[index].edge = shared.history.edge_of(argument);
      sources_[index].edge ? shared.history.sweep() : shared.tidy();
    }
  }
  for (const TensorRef& result : results) {
    Output& output = outputs_.emplace_back(Output{result->layout()});
    const Storage& storage = result->storage();
    const auto holds_it = [&](const StateView::Held& held) { return &held.original->storage() == &storage; };
    const bool is_new =
        (storage.use_count() == 1 && result->use_count() <= 2) ||
        (!has_storage(watch.tensors, storage) && std::ranges::none_of(state_->tensors(), holds_it));
    if (!is_new || !storage.is_plainly_writable() || !is_differentiable(result) || result->deferred_call)
      continue;
    if (result->is_marked) {
      output.leaf = result;
    } else {
      result->deferred_call = Ref<Counted>(this);
      result->deferred_position = outputs_.size() - 1;
    }
  }
}

Edge RepeatableCall::edge_of_output(size_t position, History& history) {
  if (state_) repeat(history);
  return outputs_[position].edge;
}

void RepeatableCall::repeat(History& history) {
  if (!state_->is_intact()) {
    fail(
        "a tensor of the module has been written in place since the call of {} that this gradient passes "
        "through",
        method_.schema().name);
  }
  // The leaves' entries are made first, so that they are older than those that lead to them.
  SmallVector<std::pair<TensorRef, Edge>, 8> links;
  const auto leaf_edge = [&](const TensorRef& leaf) {
    return leaf && leaf->is_marked ? history.edge_of(*leaf) : Edge{};
  };
  for (const StateView::Held& held : state_->tensors()) {
    held.alias->is_marked = held.is_marked;
    if (held.is_marked) links.emplace_back(held.alias, leaf_edge(held.original));
  }
  for (const Source& source : sources_) {
    if (source.edge) history.set_apart(*source.copy, source.edge);
    if (source.leaf) links.emplace_back(source.copy, leaf_edge(source.leaf));
  }

  Workplace& place = Workplace::of_thread(gpu_);
  Context& context = place.context;
  const Setting stream(context.generator, generator_);
  Tensors results;
  const auto work = [&](Tape& /*tape*/) {
    Values arguments = arguments_;
    list_tensors(interpret(method_, span_of(arguments), context), results);
  };
  place.method->with_tape(context, &history, std::ref(work));
  const auto fits = [](const TensorRef& result, const Output& output) {
    return result->dtype() == output.layout.dtype && result->sizes() == output.layout.sizes;
  };
  if (!std::ranges::equal(results, outputs_, fits))
    refuse("{} gave results of other sizes when it was repeated for their gradients", method_.schema().name);
  for (size_t index = 0; index < results.size(); ++index) {
    outputs_[index].edge = history.edge_of(*results[index]);
    if (outputs_[index].leaf)
      links.emplace_back(results[index], leaf_edge(std::exchange(outputs_[index].leaf, {})));
  }
  for (const auto& [stand_in, edge] : links) {
    if (stand_in->is_marked && edge) history.forward_leaf(*stand_in, edge);
  }
  state_ = {};
  arguments_.clear();
  sources_.clear();
}

}  // namespace rushlight::core
