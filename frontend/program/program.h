#pragma once

#include <functional>
#include <map>

#include "runtime/ir/function.h"
#include "runtime/value/containers.h"

namespace rushlight::core {

/// The classes and functions of one model. Files are parsed, and functions compiled, on first use,
/// by any thread.
class Program {
 public:
  /// Gives the file for a qualifier such as "__torch__.torch.nn.modules.linear", or null.
  using SourceFinder = std::function<std::shared_ptr<const Source>(std::string_view qualifier)>;

  /// `version` is the archive's, on which the meaning of some operators depends.
  Program(SourceFinder finder, int version);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Sets the values of `CONSTANTS.cN`, and freezes them in an epoch of their own. Call it before anything
  /// else.
  void set_constants(Values constants);

  /// Prepares the functions that are compiled from now on for the quantized or sparse tensors that this
  /// source can make, or for sparse ones from elsewhere.
  void expect_encodings_of(std::string_view source);
  void expect_sparse_tensors();

  /// A class, named tuple or enum by its qualified name; null if there is none.
  TypePtr find_class(std::string_view qualified_name);
  /// Reads an annotation such as "Dict[str, __torch__.Pair]".
  TypePtr parse_type(std::string_view annotation);

  class Impl;
  Impl& impl() const { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

/// What a TorchScript archive holds besides its module's state, so that it can be written again.
struct ArchivedCode {
  int version = 0;
  std::map<std::string, std::shared_ptr<const Source>> sources;  ///< By their paths in the archive.
  Value constants;                                               ///< A tuple.
};

/// A loaded model, before anything has been frozen or run.
struct Model {
  std::shared_ptr<Program> program;
  Value root;  ///< The outermost module.
  std::map<std::string, std::string> extra_files;
  uint64_t code_hash = 0;  ///< Excludes the weights. Saved profiles are keyed by it.
  std::optional<ArchivedCode> archived{};
};

/// A model from script that a user typed. Each top-level function becomes a method of a module
/// without attributes; where none is called `forward`, the last one answers to that name too.
Model model_from_script(std::shared_ptr<const Source> source);

/// A model whose `forward` is the graph in this IR text.
Model model_from_ir(std::shared_ptr<const Source> source);

/// The sorted names of all missing operators and features that the methods of `root` and of its
/// submodules mention, directly or through calls.
std::vector<std::string> find_missing(const Value& root);

}  // namespace rushlight::core
