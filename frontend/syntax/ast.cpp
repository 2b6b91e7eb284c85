#include "frontend/syntax/ast.h"

#include <algorithm>

#include "runtime/ir/nesting.h"

namespace rushlight::core {
namespace {

/// How a block ends. The order is such that an `if` ends in the greater of its branches' endings.
enum class Ending : uint8_t { Raises, Leaves, GoesOn };

Ending ending_of(const std::vector<Stmt>& body) {
  if (body.empty()) return Ending::GoesOn;
  const Stmt& last = body.back();
  switch (last.kind) {
    case Stmt::Kind::Raise: return Ending::Raises;
    case Stmt::Kind::Return:
    case Stmt::Kind::Break:
    case Stmt::Kind::Continue: return Ending::Leaves;
    case Stmt::Kind::If: return std::max(ending_of(last.body), ending_of(last.otherwise));
    default: return Ending::GoesOn;
  }
}

/// If one branch of an `if` always exits, returns the other.
std::vector<Stmt>* sole_continuing_branch(Stmt& stmt) {
  if (!stmt.is(Stmt::Kind::If)) return nullptr;
  const Ending first = ending_of(stmt.body);
  const Ending second = ending_of(stmt.otherwise);
  if (first == Ending::Leaves && second == Ending::GoesOn) return &stmt.otherwise;
  return first == Ending::GoesOn && second == Ending::Leaves ? &stmt.body : nullptr;
}

void nest(std::vector<Stmt>& body) {
  const Nesting nesting;
  for (auto stmt = body.begin(); stmt != body.end(); ++stmt) {
    if (stmt->is(Stmt::Kind::Def) || stmt->body.empty()) continue;
    if (std::vector<Stmt>* branch = sole_continuing_branch(*stmt)) {
      std::move(stmt + 1, body.end(), std::back_inserter(*branch));
      body.erase(stmt + 1, body.end());
    }
    nest(stmt->body);
    nest(stmt->otherwise);
  }
}

}  // namespace

std::string dotted_name(const Expression& expr) {
  if (expr.is(Expression::Kind::Name)) return expr.text;
  if (!expr.is(Expression::Kind::Attribute)) return {};
  std::string path = dotted_name(expr[0]);
  return path.empty() ? path : std::move(path) + "." + expr.text;
}

std::span<const Expression> items_of(const Expression& expr) {
  return expr.is(Expression::Kind::Tuple) ? expr.from(0) : std::span(&expr, 1);
}

void nest_after_exits(std::vector<Stmt>& body, size_t offset) {
  if (ending_of(body) == Ending::GoesOn) {
    Stmt& last = body.emplace_back();
    last.kind = Stmt::Kind::Return;
    last.offset = offset;
  }
  nest(body);
}

}  // namespace rushlight::core
