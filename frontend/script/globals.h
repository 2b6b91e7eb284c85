#pragma once

#include <atomic>

#include "frontend/script/packed_types.h"
#include "frontend/syntax/ast.h"
#include "runtime/ir/function.h"

namespace rushlight::core {

/// Who wrote a piece of script.
enum class Dialect : uint8_t {
  Archive,  ///< PyTorch's serializer, which spells out every conversion and has checked every type.
  Typed,    ///< A user.
  Library,  ///< Rushlight's own operator library.
};

/// Resolves the names in script that are neither variables nor built-ins. The operator library has none
/// but the types of packed parameters, so it uses this base class directly.
class Globals {
 public:
  explicit Globals(Dialect given, int archive_version = 0) : dialect(given), version(archive_version) {}
  virtual ~Globals() = default;

  /// The dotted path that `expr` spells, with imports resolved: "torch.nn.functional.relu" for `F.relu`.
  /// Empty if it is no chain of names.
  virtual std::string path_of(const Expression& expr) { return dotted_name(expr); }
  virtual TypePtr find_class(std::string_view path) { return find_packed_type(path); }
  virtual const Function* find_function(std::string_view /*path*/) { return nullptr; }
  virtual std::optional<Value> find_constant(std::string_view /*path*/) { return std::nullopt; }

  const Dialect dialect;
  const int version;
  /// Whether the program may have such tensors. Only then do its calls of operators test for them, so other
  /// programs pay nothing. An operator that meets one without a test refuses it.
  std::atomic<bool> may_quantize{false}, may_be_sparse{false};
};

/// The type that an annotation stands for.
TypePtr evaluate_type(const Expression& annotation, Globals& globals);

/// The value of a path such as "math.pi", "torch.float32", "CONSTANTS.c0" or an enum's member.
std::optional<Value> find_named_constant(std::string_view path, Globals& globals);
/// The value of a default, a `Final` or an enum's member. Fails if the expression is not constant.
Value evaluate_constant(const Expression& expr, Globals& globals);
/// The same, made to fit a type. Fails where it does not.
Value evaluate_constant(const Expression& expr, const TypePtr& type, Globals& globals, int repeat = 0);

/// A def's signature, with one result unless it declares none. `self` is a method's class.
Schema evaluate_signature(const Stmt& def, Globals& globals, const TypePtr& self = nullptr);

/// Splits "a.b.c" into "a.b" and "c".
std::pair<std::string_view, std::string_view> split_path(std::string_view path);

}  // namespace rushlight::core
