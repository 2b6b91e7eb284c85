#include "api/instance/lasting_tape.h"

#include <algorithm>

#include "runtime/kernel/accelerator.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

/// Copies the saved tensors that alias arguments or results, because the host may write to those without our
/// knowing.
void protect_saved(const Tape& tape, const Edges& edges, const Value& visible, Context& context) {
  const TapeEntries entries = entries_behind({edges.data(), edges.size()}, tape.first_order);
  std::unordered_map<const Storage*, Ref<Storage>, std::hash<const Storage*>, std::equal_to<>,
                     PoolAllocator<std::pair<const Storage* const, Ref<Storage>>>>
      kept;
  // A parameter stays shared, so that an update of it is noticed.
  const auto share = [&](Tensor& tensor) {
    if (tensor.is_marked && !tensor.storage().freeze() && !tensor.storage().is_borrowed())
      kept[&tensor.storage()] = Ref(&tensor.storage());
  };
  visit_tensors(children_of(visible)[0], std::ref(share));
  const auto is_visible = [&](const Storage& storage) {
    return std::ranges::any_of(children_of(visible).subspan(1),
                               [&](const Value& value) { return reaches_storage(value, storage); });
  };
  const auto protect = [&](Saved& saved) {
    if (!saved.value.is_tensor() || saved.is_overwritten()) return;
    Storage& storage = saved.value.tensor().storage();
    if (storage.freeze()) return;
    Ref<Storage>& own = kept[&storage];
    if (!own) {
      context.counters.saved_bytes += storage.size();
      own = !storage.is_borrowed() && !is_visible(storage) ? Ref(&storage)
            : context.accelerator                          ? storage.snapshot_on(*context.accelerator)
                                                           : storage.snapshot();
    }
    saved.value = saved.value.tensor().over_copy(own);
    saved.version = own->version();
  };
  for (TapeEntry* entry : entries) {
    for (Branch& branch : entry->branches) std::ranges::for_each(branch.saved, protect);
  }
}

}  // namespace

Value LastingTape::run(Method& method, std::span<Value> arguments, Context& context, const Work& work) {
  const Ref<Kept> kept = kept_ ? std::move(kept_) : Ref<Kept>::make();
  Values visible(arguments.begin(), arguments.end());
  Value result;
  const auto on_tape = [&](Tape& tape) {
    Edges edges;
    const auto finish = [&] {
      edges.insert(edges.end(), tape.kept.begin(), tape.kept.end());
      if (!edges.empty()) protect_saved(tape, edges, make_tuple_value(visible), context);
      if (tape.kept.empty()) return;
      kept->history.keep_only(visible[0]);
      kept->tensors.clear();
      const auto note = [&](Tensor& tensor) {
        if (tensor.has_expired_history) kept->tensors.emplace_back(&tensor);
      };
      visit_tensors(visible[0], std::ref(note));
      kept_ = kept;
    };
    try {
      visible.push_back(result = work(tape, edges));
    } catch (const Error&) {
      finish();
      throw;
    }
    finish();
  };
  method.with_tape(context, &kept->history, std::ref(on_tape));
  return result;
}

Value LastingTape::run_unrecorded(Method& method, std::span<Value> arguments, Context& context) {
  if (!kept_) return method.call(arguments, context);
  SmallVector<uint64_t, 4> versions;
  for (const TensorRef& tensor : kept_->tensors) versions.push_back(tensor->storage().version());
  // The history of a tensor that has been written without a tape is no longer true.
  const auto expire_written = [&] {
    for (size_t index = 0; const TensorRef& tensor : kept_->tensors) {
      if (tensor->storage().version() != versions[index++] && tensor->has_expired_history)
        kept_->history.expire(*tensor);
    }
  };
  try {
    Value result = method.call(arguments, context);
    expire_written();
    return result;
  } catch (...) {
    expire_written();
    throw;
  }
}

void LastingTape::drop_history_of(Tensor& tensor) {
  if (kept_ && !tensor.is_marked) kept_->history.set_apart(tensor);
}

}  // namespace rushlight::core
