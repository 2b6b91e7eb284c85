#pragma once

#include "autograd/tape_fragment.h"
#include "passes/call_sample.h"
#include "passes/specialize/partial/abstract_heap.h"

namespace rushlight::core::partial {

/// The tape on which abstract values are recorded. It guards what it assumes of the caller's tensors, and
/// works out what the region leaves on the caller's tape.
class AbstractTape {
 public:
  /// `tape_escapes` says whether anything reads the caller's tape after the region.
  AbstractTape(Residual& residual, AbstractHeap& heap, Context& context, Runner& runner,
               const TapeSample& real, bool tape_escapes);

  Tape& tape() { return tape_; }

  // These implement Runner's functions of the same names. `at` is the source graph's node being evaluated.
  TensorRef grad_of(Tensor& abstract);
  void rely_on_identity(Tensor& abstract, const Node* at);
  /// Call this after a write. A region cannot change the history that a tensor has on the caller's tape.
  void check_write(Tensor& destination);

  /// The first node whose outcome depends on two inputs being distinct, where the sample call passes one
  /// tensor for both. Null if there is none.
  const Node* find_aliased_inputs() const;
  /// Call this after the results have escaped. If it returns a fragment, the graph has gained one more
  /// result, which holds the fragment's slots.
  std::shared_ptr<const TapeFragment> finish();

 private:
  struct Input : AbstractHeap::Import {
    Tape::State state;
    std::optional<TensorRef> grad{};  // Once it has been read.
    const Node* identity_matters_at = nullptr;
    bool follows_writes = true;
  };

  void import(const AbstractHeap::Import& import);
  Input* find(const Tensor& abstract);
  void guard(std::string_view test, const Value& expected, const Vars& tensors);
  void guard_inputs();
  std::unordered_set<const Counted*> find_kept();
  std::vector<TapeFragment::Visible> find_visible();

  Residual& residual_;
  AbstractHeap& heap_;
  const TapeSample& real_;
  Tape tape_;
  bool tape_escapes_;
  std::deque<Input> inputs_;
  std::unordered_map<const Tensor*, Input*> inputs_by_abstract_;
};

}  // namespace rushlight::core::partial
