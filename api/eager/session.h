#pragma once

// What eager mode keeps for the process, and for each thread.

#include <mutex>

#include "autograd/tape.h"
#include "frontend/program/program.h"
#include "profiler/engine.h"

namespace rushlight::core {

class SharedModule;

/// The history of every tensor that the host can differentiate. A thread may wait for the lock while it has a
/// module's turn, but not the other way round.
struct SharedTape {
  static SharedTape& get();

  /// Frees what the host has let go of. A whole graph may hang on one tensor, so this is done before each
  /// recording, while it is cheap.
  void tidy();

  std::recursive_mutex mutex;
  History history{true};
  /// The module whose executors also run the backward passes, and the method that it recorded.
  std::weak_ptr<SharedModule> last_recorder;
  Method* last_method = nullptr;
  /// Programs that tape entries may point into.
  std::vector<std::shared_ptr<Program>> pinned_programs;

  // These need no lock.
  std::atomic<uint64_t> walks{0};  ///< The backward passes that the host has asked for.
  std::atomic<bool> has_seen_create_graph{false};
};

/// Whether the tensor may have a history on the shared tape, not counting one that has expired. It takes no
/// lock.
inline bool may_have_history(const Tensor& tensor) {
  return tensor.is_marked || tensor.deferred_call || tensor.storage().is_tracked();
}

/// Gives a tensor the elements and layout of another, in place, and no history but a leaf's.
void replace_elements(Tensor& tensor, const Tensor& source);

struct ThreadSettings {
  /// It has been reseeded if the host has asked for that.
  Generator& generator();

  bool is_grad_enabled = true;
  Generator stream;
  uint64_t seeding = 0;
};

ThreadSettings& thread_settings();
void set_eager_seed(uint64_t seed);
int eager_threads();
void set_eager_threads(int count);

/// Where a thread runs operators on one device.
struct Workplace {
  static Workplace& of_thread(std::optional<int> gpu);

  Context context;
  Method* method = nullptr;  ///< An empty one, which supplies tapes and compiles their backward graphs.
  int threads = 0;
};

/// Gives a context the thread's random stream until the scope ends.
class StreamLoan {
 public:
  explicit StreamLoan(Context& context) : context_(context), stream_(thread_settings().generator()) {
    context.generator = stream_;
  }
  StreamLoan(const StreamLoan&) = delete;
  StreamLoan& operator=(const StreamLoan&) = delete;
  ~StreamLoan() { stream_ = context_.generator; }

 private:
  Context& context_;
  Generator& stream_;
};

}  // namespace rushlight::core
