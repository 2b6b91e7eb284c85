#pragma once

#include <unordered_map>

#include "passes/specialize/partial/control_notes.h"

namespace rushlight::core::partial {

/// What comes out of a block, or into the next trip of a loop, gets memory of its own: a *stand-in*. In the
/// interpreter it may be another tensor, an *original*. Nothing can tell them apart unless one is written, or
/// both are seen by the caller. This class notices when that happens, and throws Unsuitable.
///
/// Tensors are identified by their storages.
class StandIns {
 public:
  /// A stand-in is this very tensor in the runs in which `when` is true.
  struct Identity {
    Var* when;
    Value tensor;
  };

  /// Declares a new stand-in that `site` has made.
  void add(Tensor& stand_in, Site site);
  /// Says that the stand-in may share memory with `original`, and so with all that this one may be. Returns
  /// whether that is news.
  bool may_share(const Tensor& stand_in, const Tensor& original);
  bool may_be(const Tensor& stand_in, const Tensor& original);
  /// Says that it shares memory with a tensor from outside its block only in these ways.
  void set_identities(const Tensor& stand_in, std::vector<Identity> identities);
  /// Null unless they have been set.
  const std::vector<Identity>* identities_of(const Tensor& tensor) const;
  /// Marks a copy that only a backward pass reads. It may escape beside its originals.
  void hide(const Tensor& stand_in) { states_.at(&stand_in.storage()).is_hidden = true; }
  /// Marks memory that the caller can see: one of its own tensors, or one that has escaped.
  void expose(const Tensor& tensor) { state_of(tensor).is_exposed = !state_of(tensor).is_hidden; }
  /// Calls `watch` before each write to the tensor.
  void watch_writes(const Tensor& tensor, std::function<void()> watch) {
    state_of(tensor).watch = std::move(watch);
  }

  /// `depth` is that of the tensor's memory.
  void note_read(const Tensor& tensor, int depth);
  void note_write(const Tensor& tensor);
  /// Throws if the tensor is a stand-in.
  void need_original(const Tensor& tensor, std::string_view user);
  /// Says that a value is not the object that the interpreter would have, or has such a copy. It is a tensor
  /// or a container, or the tape entry of what `site` has made.
  void lose_identity(Counted& object, Site site) {
    without_identity_.try_emplace(&object, Ref(&object), site);
  }
  /// Throws if that has been said.
  void need_identity(const Counted& object, std::string_view user) const;
  /// The identities that a run must choose among, if the tensor is to escape.
  std::vector<Identity> prepare_escape(const Tensor& tensor);

  /// Reads and writes are stamped with this clock.
  uint64_t tick() { return ++clock_; }
  bool is_read_since(const Tensor& tensor, uint64_t time) { return state_of(tensor).last_read > time; }
  bool is_written_since(const Tensor& tensor, uint64_t time) { return state_of(tensor).last_write > time; }
  /// The tensor and its originals, whole or as any view.
  std::vector<const Tensor*> originals_of(const Tensor& tensor);

  struct OpenLoop {
    int depth;  ///< Of its body.
    uint64_t start;
  };
  std::vector<OpenLoop> open_loops;

 private:
  struct State {
    TensorRef tensor{};
    std::optional<Site> site{};       // Set for a stand-in.
    std::vector<State*> originals{};  // Itself first.
    std::vector<State*> stand_ins{};  // Those that have it among their originals, itself too.
    std::optional<std::vector<Identity>> identities{};
    std::optional<Site> outdated_by{};  // The interpreter's tensor may have been written since.
    std::function<void()> watch{};
    bool is_hidden = false;
    bool is_exposed = false;
    int depth = 0;  // Known once it is read.
    uint64_t last_read = 0;
    uint64_t last_write = 0;  // Also of any stand-in for it.
  };

  State& state_of(const Tensor& tensor);
  bool is_explained(const State& state, const State& original);

  std::unordered_map<const Storage*, State> states_;
  std::unordered_map<const Counted*, std::pair<Ref<Counted>, Site>> without_identity_;
  uint64_t clock_ = 0;
};

}  // namespace rushlight::core::partial
