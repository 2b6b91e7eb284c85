#include "frontend/script/library_function.h"

#include <deque>
#include <mutex>

#include "frontend/script/compile.h"

namespace rushlight::core {

const Function& define_library_function(std::string title, std::string def) {
  struct Library {
    std::mutex mutex;
    Globals globals{Dialect::Library};
    std::deque<Function> functions;
  };
  // Never destroyed: a host's threads may still run models while the process exits.
  static auto* library = new Library;
  const std::lock_guard lock(library->mutex);
  const Pool::Scope outlives_the_call(nullptr);
  const auto source = std::make_shared<Source>(Source{std::move(title), std::move(def), {}});
  auto statements = parse_statements(*source, 0, source->text.size());
  if (statements.size() != 1 || statements[0].kind != Stmt::Kind::Def)
    fail("{} must be one def", source->name);
  const auto parsed = std::make_shared<Stmt>(std::move(statements[0]));
  const Schema schema = evaluate_signature(*parsed, library->globals);
  return library->functions.emplace_back(
      schema, [=] { return compile_def(*parsed, schema, source, library->globals); });
}

}  // namespace rushlight::core
