#pragma once

#include "passes/partial/shadow_heap.h"
#include "runtime/grad/handover.h"
#include "runtime/profile/call_sample.h"

namespace rushlight::core::partial {

/// The tape on which shadows are recorded. It guards what it assumes of the caller's tensors, and works out
/// what the region leaves on the caller's tape.
class ShadowTape {
 public:
  /// `hands_on` says whether anything reads the caller's tape after the region.
  ShadowTape(Residual& residual, ShadowHeap& heap, Context& context, Runner& runner, const TapeSample& real,
             bool hands_on);

  Tape& tape() { return tape_; }

  // For the Runner. `at` is the source graph's own node that led here.
  TensorRef grad_of(Tensor& shadow);
  void rely_on_identity(Tensor& shadow, const Node* at);
  /// After a write. The caller's history of a tensor cannot be changed from within a region.
  void check_write(Tensor& destination);

  /// The first node that tells apart two inputs which are one tensor in the call at hand, if any.
  const Node* find_confusion() const;
  /// Once the results have escaped. Unless it returns null, the graph has gained a result: the handover's
  /// slots.
  std::shared_ptr<const Handover> finish();

 private:
  struct Input : ShadowHeap::Import {
    Tape::State state;
    std::optional<TensorRef> grad{};  // Once it has been read.
    const Node* identity_matters_at = nullptr;
  };

  void import(const ShadowHeap::Import& import);
  Input* find(const Tensor& shadow);
  void guard(std::string_view test, const Value& expected, const Vars& tensors);
  void guard_inputs();
  std::vector<Handover::Visible> find_visible();

  Residual& residual_;
  ShadowHeap& heap_;
  const TapeSample& real_;
  Tape tape_;
  bool hands_on_;
  std::deque<Input> inputs_;
  std::unordered_map<const Tensor*, Input*> inputs_by_shadow_;
};

}  // namespace rushlight::core::partial
