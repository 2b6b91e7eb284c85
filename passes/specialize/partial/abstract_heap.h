#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "passes/specialize/partial/abstract_sizes.h"
#include "passes/specialize/partial/container_log.h"
#include "passes/specialize/partial/residual.h"
#include "passes/specialize/partial/stand_ins.h"
#include "runtime/facts/record.h"
#include "runtime/value/containers.h"

namespace rushlight::core::partial {

/// Owns the abstract values on which a graph is evaluated at compile time. They are real containers that hold
/// meta tensors and Unknowns, so the interpreter's own operators work on them.
///
/// A value from the caller is *imported*: it is copied in, and guards check what is assumed of it. A value
/// that the caller will see *escapes*: it is rebuilt in the residual graph.
class AbstractHeap {
 public:
  AbstractHeap(Residual& residual, AbstractSizes& sizes) : residual_(residual), sizes_(sizes) {}

  /// What is known of a tensor's elements at compile time.
  struct Contents {
    TensorRef elements{};
    /// They come from sizes that vary, so these are only those of the sample call.
    bool is_sample = false;
    /// The only element of an int64 tensor, where that is a size. Traced programs compute sizes that way.
    std::optional<Size> formula{};
  };

  struct Import {
    TensorRef abstract;
    TensorRef real;
    Var* var;
  };
  /// A block of the residual graph that is being evaluated.
  class OpenBlock {
   public:
    OpenBlock(AbstractHeap& heap, Block& block, ContainerLog& given);
    OpenBlock(const OpenBlock&) = delete;
    OpenBlock& operator=(const OpenBlock&) = delete;
    ~OpenBlock();

    /// It also gets the caller's containers that are first reached within the block.
    ContainerLog& log;
    /// The whole tensors from outside the block to which it writes.
    std::vector<TensorRef> written;

   private:
    AbstractHeap& heap_;
    Residual::Scope scope_;
  };

  StandIns stand_ins;
  /// Gives the run-time list with the items of a Run, for one that escapes.
  std::function<Var*(Run&)> escape_run;
  /// Called for each tensor that is imported from the caller.
  std::function<void(const Import&)> on_import;

  /// The abstract value of a caller's value, which `var` holds at run time.
  Value import(const Value& real, Var* var, Observations seen);
  /// The abstract value of a prim::Constant's value.
  Value import_constant(const Value& real);
  /// Whether this abstract value stands for something that exists outside the region.
  bool is_external(const Value& abstract) const;

  Value get_attribute(const Value& object, size_t slot, const Observations& seen);
  void set_attribute(const Value& object, size_t slot, Value value);

  /// Calls `watch` before each change to a list or dict.
  void watch_changes(const Value& container, std::function<void()> watch) {
    watches_[container.counted()] = {container, std::move(watch)};
  }
  /// Call this before an operator changes a list or dict.
  void note_change(const Value& container);

  /// How many blocks enclose the definition of the tensor's memory.
  int depth_of(const Tensor& abstract) const { return core::depth_of(*memory_of(abstract).base); }
  /// The same for the tensor itself, which may be a view that was made further in.
  int depth_of_view(const Tensor& abstract) const;
  /// Call this for each view that an operator makes.
  void note_view(const Value& view);
  /// A new tensor, whose elements `var` holds. `known` has them if they are known already.
  Value add_tensor(Var* var, Contents known, ViewFlags flags = ViewFlags::None);
  /// The elements, if they are known at compile time.
  Contents contents_of(const Tensor& abstract) const;
  /// Records a write by `writer`, a node of the source graph. `known` is what is written, if known.
  void note_write(const Tensor& abstract, const Contents& known, const Node* writer);

  /// Assumes that a caller's tensor has the elements of `expected`, and guards that. Operators then read
  /// `expected` instead. Does nothing if the tensor is not the caller's, or has been written.
  void assume_elements(const Tensor& abstract, const Tensor& expected);
  /// A meta tensor that spans all the memory of which `abstract` is a view.
  const TensorRef& whole_of(const Tensor& abstract) const { return memory_of(abstract).abstract; }

  /// Memories are numbered in the order of their making.
  size_t number_of(const Tensor& abstract) const { return memory_of(abstract).number; }
  size_t memory_count() const { return memories_.size(); }
  const TensorRef& whole_numbered(size_t number) const { return memories_.at(number).abstract; }

  /// A residual value for an operator to read, or to write through. Its tensors must have no flags.
  Var* operand(const Value& abstract, int depth = 0);
  /// Like `operand`, for a tensor that is only written.
  Var* destination(const Tensor& tensor);
  /// A residual value that has the identity and aliasing that the interpreter would give it.
  Var* escape(const Value& abstract, int depth = 0);

  /// The caller's tensor that this abstract value is, if it is one and not merely a view of one.
  std::optional<Import> import_of(const Tensor& abstract) const;
  /// Calls `visit` for the tensors in the attributes that the region has read or written.
  void visit_attributes(const std::function<void(Tensor&)>& visit) const;

  /// The tensors that have escaped so far, in order.
  const std::vector<TensorRef>& escaped_tensors() const { return escaped_tensors_; }

  /// The first node that writes to a caller's tensor which overlaps another in the sample call, or null.
  const Node* find_overlapping_write() const;
  /// Emits the guard against such overlaps, and then the writes to attributes, lists and dicts.
  void commit();
  /// Emits the attribute writes so far, before something that may throw and cannot be repeated.
  void write_attributes_early();

 private:
  /// How an imported value was reached from the region's inputs.
  struct Route {
    const Epoch* epoch = nullptr;  // Set if the path was all frozen, so this epoch's guard covers it.
    bool keeps_changing = false;
    bool has_steady_weights = false;  // The frozen tensors in this list have always been the same ones.
    int depth = 0;
  };

  /// What is known about one meta storage.
  struct Memory {
    size_t number;
    TensorRef abstract;
    Var* base = nullptr;     // The residual value with its elements, in the layout of `abstract`.
    Contents known{};        // Its elements, if they are known at compile time.
    TensorRef real{};        // The caller's tensor, if it was imported.
    Var* escaped = nullptr;  // The run-time tensor that views must alias.
    const Node* first_writer = nullptr;
    bool is_assumed = false;
    std::optional<size_t> size_source{};  // As in Fact.

    bool is_whole(const Tensor& view) const {
      return same(view.symbolic_layout(), abstract->symbolic_layout()) &&
             same(view.symbolic_offset(), abstract->symbolic_offset());
    }
  };

  struct ExternalObject {
    Value real;
    Value abstract;
    Var* var;
    std::vector<bool> loaded;
    std::vector<bool> written;
  };

  /// A list or dict of the caller's.
  struct ExternalContainer {
    Value real;
    Value abstract;
    Var* var;
    bool is_changed = false;
  };

  Value import(const Value& real, Var* var, Route route);
  Value remember_container(const Value& real, Value abstract, Var* var);
  Var* own(Memory& memory);
  Var* escape_list(const Value& list, int depth);
  void guard_changed_containers();
  void write_containers();
  Value import_tensor(Tensor& real, Var* var, bool is_weight);
  Value import_weight(Tensor& real, Var* var);
  Value import_container(const Value& real, Var* var, Route route);
  Value import_object(const Value& real, Var* var, Route route);
  void write_attributes();
  Vars unpack(const Value& real, Var* var);
  Memory& memory_of(const Tensor& abstract) const;
  Var* view_of(const Tensor& abstract, NodeKind kind, Var* base);
  Var* toggled(Var* tensor, ViewFlags flags);
  Var* rebuild(const Value& abstract, Var* (AbstractHeap::*item)(const Value&, int), int depth);

  Residual& residual_;
  AbstractSizes& sizes_;
  std::deque<Memory> memories_;
  std::unordered_map<const Storage*, Memory*> memories_by_storage_;
  std::deque<ExternalObject> objects_;
  std::unordered_map<const Counted*, ExternalObject*> objects_by_abstract_;
  // Abstract values of the real values whose identity is certain.
  std::unordered_map<const Counted*, Value> abstracts_;
  // The run-time values of abstract values that have one. Holding the abstract value keeps its address
  // unique.
  std::unordered_map<const Counted*, std::pair<Value, Var*>> vars_;
  std::vector<ExternalContainer> containers_;
  std::unordered_map<const Counted*, std::pair<Value, std::function<void()>>> watches_;
  std::vector<OpenBlock*> open_blocks_;
  std::unordered_map<const Counted*, std::pair<Value, int>> views_in_blocks_;
  std::vector<TensorRef> escaped_tensors_;
  const Epoch* constants_epoch_ = nullptr;
};

}  // namespace rushlight::core::partial
