#pragma once

#include <unordered_map>

#include "autograd/tape_entry.h"

namespace rushlight::core {

/// Elements in a storage's own coordinates.
struct Patch {
  Layout layout;
  int64_t offset = 0;
  ViewFlags flags = ViewFlags::None;

  static Patch of(const Tensor& tensor) { return {tensor.layout(), tensor.offset(), tensor.flags()}; }
  friend bool operator==(const Patch&, const Patch&) = default;
};

/// The tensors on one storage that see each other's writes in their histories.
struct Family final : Counted {
  struct State {
    Edge edge;  ///< Of the whole storage, as it is now and without flags. Empty for a leaf's family.
    /// In which that edge sees it: the base's, where that is known.
    std::optional<Layout> layout;
    bool is_of_a_leaf = false;
    bool is_seen_as_two_dtypes = false;
    /// Set while only these patches have a history.
    std::optional<SmallVector<Patch, 1>> filled = SmallVector<Patch, 1>{};
  };

  State state;
  uint64_t writes = 0;
  Tensor* import = nullptr;  ///< At compile time, the region's input whose family this stands for.
};

/// Knows the edge of each tensor in one call, through views and writes. Tensors know nothing of it, so calls
/// without gradients pay nothing.
class History {
 public:
  History() = default;
  History(const History&) = delete;
  History& operator=(const History&) = delete;
  ~History();

  /// Empty unless the tensor requires a gradient.
  Edge edge_of(Tensor& tensor);
  /// Null where nothing is known of the tensor.
  Family* family_of(Tensor& tensor);

  /// For a tensor without a family that fills its storage, and is about to get a view.
  Family& adopt_base(Tensor& base);
  bool is_view(const Tensor& tensor) const;

  void enrol(Tensor& tensor, Family& family, Edge edge, bool is_view = false);
  /// From now on the tensor has this history, or none, and shares it only with views that are made from it.
  Family& set_apart(Tensor& tensor, Edge edge = {});
  /// For a new tensor that fills its storage.
  void record_result(Tensor& tensor, const Edge& edge);
  /// `in_dense_parent` is the same view of a row-major tensor with the parent's size, if that is known.
  void record_view(Tensor& parent, Tensor& view, const std::optional<Patch>& in_dense_parent);
  void record_write(Tensor& destination, Tensor& source);

  /// At the end of a call. Notes in the tensors that the module keeps whether they had a history.
  void expire(const Value& module);
  /// Stands for all that lies behind `edge`: it leads to the same leaves, and no gradient can pass it.
  Edge summary_of(const Edge& edge);

  /// An entry that is later than all before it.
  Ref<TapeEntry> new_entry();
  /// Forgets tensors that nothing else holds.
  void sweep();

  /// At compile time, where the sizes at hand only stand for others. Writes that miss each other here may not
  /// there.
  bool has_stand_in_sizes = false;

  /// Starts an operator that the program has called, after which the entries are named.
  void begin_operator(std::string_view name);
  std::span<const Ref<TapeEntry>> entries_of_operator() const { return {recent_.data(), recent_.size()}; }

 private:
  /// Holds until the family is next written to.
  struct Member {
    TensorRef tensor;
    Ref<Family> family;
    Edge edge;
    Patch patch;
    uint64_t writes;
    bool is_view;

    void release_leaf() const;
  };

  template <class Key, class T>
  using Map = std::unordered_map<const Key*, T, std::hash<const Key*>, std::equal_to<>,
                                 PoolAllocator<std::pair<const Key* const, T>>>;

  Family& family_for(Storage& storage);
  Edge own_edge(Edge edge, const Edge& parent, const Layout& layout);
  Edge leaf_of(Tensor& tensor);
  Family& enrol_expired(Tensor& tensor);
  Edge expired_edge(const Layout& layout);
  Edge toggled_edge(const Edge& edge, ViewFlags flags, const Layout& layout);
  Edge entry_to(Branch branch, const Layout& output);
  Edge patch_of(const Edge& parent, const Patch& outer, const Patch& inner);

  Map<Tensor, Member> members_;
  // For storages that only a write can give a history. Some of their views may be older than the tape.
  Map<Storage, std::pair<Ref<Storage>, Ref<Family>>> by_storage_;
  size_t next_sweep_ = 0;
  uint64_t entry_count_ = 0;
  std::string_view operator_name_;
  SmallVector<Ref<TapeEntry>, 8> recent_;
};

bool fills_its_storage(const Tensor& tensor);

/// Sets the branch's size, for an input that has been broadcast to `sizes` if those are not its own.
void note_broadcast(Branch& branch, const Tensor& input, const Shape& sizes);

}  // namespace rushlight::core
