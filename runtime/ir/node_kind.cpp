#include "runtime/ir/node_kind.h"

#include <utility>

namespace rushlight::core {
namespace {

constexpr std::pair<NodeKind, std::string_view> names[] = {
    {NodeKind::Missing, "rl::Missing"},
    {NodeKind::Return, "prim::Return"},
    {NodeKind::Constant, "prim::Constant"},
    {NodeKind::Uninitialized, "prim::Uninitialized"},
    {NodeKind::Cast, "prim::unchecked_cast"},
    {NodeKind::IsInstance, "prim::isinstance"},
    {NodeKind::If, "prim::If"},
    {NodeKind::Loop, "prim::Loop"},
    {NodeKind::Call, "prim::CallFunction"},
    {NodeKind::CallMethod, "prim::CallMethod"},
    {NodeKind::CreateObject, "prim::CreateObject"},
    {NodeKind::GetAttr, "prim::GetAttr"},
    {NodeKind::SetAttr, "prim::SetAttr"},
    {NodeKind::TupleConstruct, "prim::TupleConstruct"},
    {NodeKind::TupleUnpack, "prim::TupleUnpack"},
    {NodeKind::TupleIndex, "prim::TupleIndex"},
    {NodeKind::ListConstruct, "prim::ListConstruct"},
    {NodeKind::ListUnpack, "prim::ListUnpack"},
    {NodeKind::DictConstruct, "prim::DictConstruct"},
    {NodeKind::Profile, "prim::profile"},
    {NodeKind::ProfileValue, "prim::profile_ivalue"},
    {NodeKind::Region, "rl::Region"},
    {NodeKind::TypeCheck, "prim::TypeCheck"},
    {NodeKind::Guard, "prim::Guard"},
    {NodeKind::Fallback, "prim::FallbackGraph"},
    {NodeKind::View, "rl::View"},
    {NodeKind::Scatter, "rl::Scatter"},
    {NodeKind::Save, "rl::Save"},
    {NodeKind::KeepWrites, "rl::KeepWrites"},
    {NodeKind::Commit, "rl::Commit"},
    {NodeKind::Own, "rl::Own"},
    {NodeKind::Alias, "rl::Alias"},
    {NodeKind::Allocate, "rl::Allocate"},
    {NodeKind::ArenaSlot, "rl::ArenaSlot"},
    {NodeKind::Launch, "rl::Launch"},
    {NodeKind::NativeLaunch, "rl::NativeLaunch"},
    {NodeKind::Replay, "rl::Replay"},
    {NodeKind::Sweep, "rl::Sweep"},
    {NodeKind::AutoFunctionalized, "rl::auto_functionalized"},
    {NodeKind::BindSizes, "rl::BindSizes"},
    {NodeKind::Size, "rl::Size"},
};

}  // namespace

std::string_view name_of(NodeKind kind) {
  for (const auto& [known, name] : names) {
    if (known == kind) return name;
  }
  return "an operator";
}

std::optional<NodeKind> find_node_kind(std::string_view name) {
  for (const auto& [kind, known] : names) {
    if (known == name) return kind;
  }
  return std::nullopt;
}

}  // namespace rushlight::core
