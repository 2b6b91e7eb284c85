#include "tests/cuda/stand_in/ptx/forms.h"

#include <mutex>
#include <unordered_map>

namespace stand_in::ptx {
namespace {

using Table = std::unordered_map<std::string, const Form*>;

Table& table() {
  static Table& forms = *new Table;
  return forms;
}

}  // namespace

void define(std::string_view stem, Type last, const Form& form) {
  table()[std::string(stem) + last.name()] = &form;
}

const Form* find_form(std::string_view opcode) {
  static std::once_flag filled;
  std::call_once(filled, [] {
    define_arithmetic();
    define_conversions();
  });
  const auto found = table().find(std::string(opcode));
  return found == table().end() ? nullptr : found->second;
}

}  // namespace stand_in::ptx
