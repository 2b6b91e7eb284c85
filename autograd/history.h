#pragma once

#include <unordered_map>

#include "autograd/tape_entry.h"

namespace rushlight::core {

/// The elements that a view covers, as a layout and an offset in its storage.
struct Patch {
  SymbolicLayout layout;
  Size offset = 0;
  ViewFlags flags = ViewFlags::None;

  static Patch of(const Tensor& tensor) {
    return {tensor.symbolic_layout(), tensor.symbolic_offset(), tensor.flags()};
  }
  /// Whether they are the same for all sizes.
  friend bool operator==(const Patch& a, const Patch& b) {
    return a.flags == b.flags && proven(a.offset == b.offset) &&
           (same(a.layout, b.layout) || same(simplified(a.layout), simplified(b.layout)));
  }
};

using Edges = SmallVector<Edge, 8>;

/// A base tensor and its views. A write through any of them changes the history of all.
struct Family final : Counted {
  struct State {
    Edge edge;  ///< The current history of the whole storage, without flags. Empty for a leaf's family.
    /// The layout in which `edge` describes the storage: the base's, if that is known.
    std::optional<SymbolicLayout> layout;
    bool is_of_a_leaf = false;
    bool is_seen_as_two_dtypes = false;
    /// If set, these are the only patches of the storage that have a history.
    std::optional<SmallVector<Patch, 1>> filled = SmallVector<Patch, 1>{};
  };

  /// Gives all of the storage another history.
  void overwrite(Edge edge) {
    state.edge = std::move(edge);
    state.filled.reset();
    ++writes;
  }

  State state;
  uint64_t writes = 0;
  Tensor* import = nullptr;  ///< At compile time, the region's input whose family this represents.
};

/// Maps each tensor to its edge on the tape, and keeps that right through views and writes. The map is kept
/// outside the tensors, so that calls without gradients pay nothing for it. It may last for one call, or for
/// many.
class History {
 public:
  /// The one that `is_shared` serves the host's own operators. It marks the storages that it knows as
  /// tracked, and follows deferred calls.
  explicit History(bool is_shared = false) : is_shared_(is_shared) {}
  History(const History&) = delete;
  History& operator=(const History&) = delete;
  ~History();

  /// Empty unless the tensor requires a gradient.
  Edge edge_of(Tensor& tensor);
  /// Null if the tensor has no recorded family.
  Family* family_of(Tensor& tensor);

  /// Starts a family for a tensor that has none, before a view of it is made. The tensor must fill its
  /// storage.
  Family& adopt_base(Tensor& base);
  bool is_view(const Tensor& tensor) const;

  void enrol(Tensor& tensor, Family& family, Edge edge, bool is_view = false);
  /// Moves the tensor to a new family with this history, or none. Only views that are made from it later
  /// share that family.
  Family& set_apart(Tensor& tensor, Edge edge = {});
  /// Records the history of a new tensor, which must fill its storage.
  void record_result(Tensor& tensor, const Edge& edge);
  /// `in_dense_parent` is the same view of a row-major tensor with the parent's size, if that is known.
  void record_view(Tensor& parent, Tensor& view, const std::optional<Patch>& in_dense_parent);
  void record_write(Tensor& destination, Tensor& source);
  /// The same for new contents that have the destination's size, and this history.
  void record_write(Tensor& destination, const Edge& contents) { write(destination, contents, destination); }
  /// Makes a leaf stand for `edge`: its gradient goes on there, and it is a leaf no more.
  void forward_leaf(Tensor& leaf, const Edge& edge);

  /// Call this before walking back from these edges. It repeats the deferred calls behind them.
  void complete(std::span<const Edge> edges);
  /// Whether the edge leads to a leaf. One that leads only to deferred calls may turn out not to.
  bool leads_to_leaf(const Edge& edge);
  /// Where to read an edge's whole gradient, once it is complete. A deferred call's other results may depend
  /// on this one, and their gradients do not pass through its entry.
  static Edge behind_deferral(const Edge& edge);

  /// Call this at the end of a call. It sets `has_expired_history` on the module's tensors that have a
  /// history, for the sake of other tapes, and returns their edges. The call's entries begin at
  /// `first_order`.
  Edges mark_kept(const Value& module, uint64_t first_order);
  /// Forgets every tensor that the module does not hold.
  void keep_only(const Value& module);
  /// Forgets the history of a tensor and its views. A gradient that reaches one of them is then refused.
  void expire(Tensor& tensor);

  /// Makes an entry whose `order` is above that of all earlier ones.
  Ref<TapeEntry> new_entry();
  /// The order that the next entry will have.
  uint64_t next_order() const { return entry_count_; }
  /// Forgets tensors that nothing else holds, if enough new ones have come since the last time.
  void sweep() {
    if (size() >= next_sweep_) sweep_now();
  }
  void sweep_now();
  size_t size() const { return members_.size() + by_storage_.size(); }

  /// Starts an operator that the program has called. The entries that follow get its name.
  void begin_operator(std::string_view name);
  /// The present operator's entries, from the last time that this was asked of the storage on.
  std::span<const Ref<TapeEntry>> unseen_entries_of_operator(const Storage& storage) {
    return std::span(recent_.data(), recent_.size())
        .subspan(std::exchange(seen_counts_[&storage], recent_.size()));
  }

  /// The tensors other than leaves whose gradients `backward` keeps.
  SmallVector<TensorRef, 1> retained;

 private:
  /// Holds a storage, which counts as tracked meanwhile.
  class Tracking {
   public:
    Tracking() = default;
    explicit Tracking(Storage& storage) : storage_(&storage) { storage.add_trackers(1); }
    Tracking(Tracking&&) = default;
    Tracking& operator=(Tracking&& other) noexcept {
      std::swap(storage_, other.storage_);
      return *this;
    }
    ~Tracking() {
      if (storage_) storage_->add_trackers(-1);
    }

   private:
    Ref<Storage> storage_;
  };

  struct StorageFamily {
    Ref<Storage> storage;
    Ref<Family> family;
    Tracking tracking;
  };

  /// A tensor's place in its family. `edge` is valid until the family is next written to.
  struct Member {
    TensorRef tensor;
    Ref<Family> family;
    Edge edge;
    Patch patch;
    uint64_t writes;
    bool is_view;
    Tracking tracking;

    void release_leaf() const;
  };

  template <class Key, class T>
  using Map = std::unordered_map<const Key*, T, std::hash<const Key*>, std::equal_to<>,
                                 PoolAllocator<std::pair<const Key* const, T>>>;

  void write(Tensor& destination, const Edge& contents, const Tensor& source);
  Family& enrol_deferred(Tensor& tensor);
  void resolve(TapeEntry& deferred);
  Tracking track(Storage& storage) const { return is_shared_ ? Tracking(storage) : Tracking(); }
  Family& family_for(Storage& storage);
  Edge own_edge(Edge edge, const Edge& parent, const SymbolicLayout& layout);
  Edge leaf_of(Tensor& tensor);
  Family& enrol_expired(Tensor& tensor);
  Edge expired_edge(const SymbolicLayout& layout);
  Edge toggled_edge(const Edge& edge, ViewFlags flags, const SymbolicLayout& layout);
  Edge entry_to(Branch branch, const SymbolicLayout& output);
  Edge patch_of(const Edge& parent, const Patch& outer, const Patch& inner);

  const bool is_shared_;
  bool has_deferred_ = false;
  Map<Tensor, Member> members_;
  // The families of storages that can get a history only through a write. They are found by storage, because
  // some of their views may be older than the tape.
  Map<Storage, StorageFamily> by_storage_;
  size_t next_sweep_ = 0;
  uint64_t entry_count_ = 0;
  std::string_view operator_name_;
  SmallVector<Ref<TapeEntry>, 8> recent_;
  Map<Storage, size_t> seen_counts_;
};

bool fills_its_storage(const Tensor& tensor);

/// Records in the branch whether `input` was broadcast to `sizes`, so that its gradient can be summed back.
void note_broadcast(Branch& branch, const Tensor& input, const Sizes& sizes);

}  // namespace rushlight::core
