#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "runtime/ir/graph.h"
#include "runtime/ir/schema.h"

namespace rushlight::core {

struct Context;

/// Something that runs a graph: its bytecode, or an executor.
class Callable : public Payload {
 public:
  /// May move from `inputs`.
  virtual void call(std::span<Value> inputs, std::span<Value> outputs, Context& context) = 0;
};

/// A script function or method. A method's first parameter is its object. The graph has one
/// result, which is a tuple where the schema has several and None where it has none.
class Function {
 public:
  using Compiler = std::function<std::unique_ptr<Graph>()>;

  /// The schema's name is the plain one, such as "forward".
  Function(Schema schema, Compiler compiler) : schema_(std::move(schema)), compiler_(std::move(compiler)) {}

  const Schema& schema() const { return schema_; }
  /// Compiled on first use, by any thread. An error in the source is raised each time.
  const Graph& graph() const;

  /// The function's bytecode, which the interpreter makes on first use.
  Callable& code(std::unique_ptr<Callable> (*make)(const Graph&)) const;

 private:
  Schema schema_;
  Compiler compiler_;
  mutable std::recursive_mutex mutex_;
  mutable bool compiling_ = false;
  mutable std::unique_ptr<Graph> graph_;
  mutable std::unique_ptr<Callable> code_;
  mutable std::atomic<Callable*> published_code_{nullptr};
};

}  // namespace rushlight::core
