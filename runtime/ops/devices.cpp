// Programs name and compare devices, but every tensor lies on the CPU, whatever was asked for.

#include <charconv>

#include "runtime/ops/families.h"
#include "runtime/value/text.h"

namespace rushlight::core {
namespace {

Device device_named(std::string_view type, int64_t index) {
  if (type != "cpu" && type != "cuda") refuse("the device type '{}' is not supported; use cpu or cuda", type);
  if (index < -1 || index > INT8_MAX) fail("{} is not a device index", index);
  return {type == "cpu" ? Device::Kind::Cpu : Device::Kind::Cuda, static_cast<int8_t>(index)};
}

Value parse_device(const Args& args) {
  const std::string_view text = args[0].string();
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return device_named(text, -1);
  uint32_t index = 0;
  const auto [end, error] = std::from_chars(text.data() + colon + 1, text.data() + text.size(), index);
  if (error != std::errc() || end != text.data() + text.size())
    fail("{} does not name a device", describe(args[0]));
  return device_named(text.substr(0, colon), index);
}

Value no(const Args& /*args*/) { return false; }

}  // namespace

void declare_devices(Declarations& declarations) {
  declarations.add("device(str a) -> Device", Role::Pure, parse_device);
  declarations.add("device(str type, int index) -> Device", Role::Pure, [](const Args& args) -> Value {
    return device_named(args[0].string(), args[1].integer());
  });
  declarations.add("prim::type(Device self) -> str", Role::Pure, [](const Args& args) -> Value {
    return to_text(Device{args[0].device().kind, -1});
  });
  declarations.add("prim::index(Device self) -> int?", Role::Pure, [](const Args& args) {
    return args[0].device().index < 0 ? Value() : Value(args[0].device().index);
  });
  declarations.add("eq(Device a, Device b) -> bool", Role::Pure,
                   [](const Args& args) -> Value { return identical(args[0], args[1]); });
  declarations.add("ne(Device a, Device b) -> bool", Role::Pure,
                   [](const Args& args) -> Value { return !identical(args[0], args[1]); });

  declarations.add("prim::device(Tensor a) -> Device", Role::Pure, [](const Args&) -> Value {
    return Device{Device::Kind::Cpu, -1};
  });
  declarations.add("get_device(Tensor self) -> int", Role::Pure, [](const Args&) -> Value { return -1; });
  declarations.add("prim::is_cpu(Tensor a) -> bool", Role::Pure, [](const Args&) -> Value { return true; });
  for (const char* schema : {"prim::is_cuda(Tensor a) -> bool", "prim::is_mps(Tensor a) -> bool",
                             "prim::is_xpu(Tensor a) -> bool", "prim::is_meta(Tensor a) -> bool",
                             "is_autocast_enabled() -> bool", "is_autocast_cpu_enabled() -> bool"}) {
    declarations.add(schema, Role::Pure, no);
  }
  for (const char* schema : {"cpu(Tensor(a) self) -> Tensor(a)", "cuda(Tensor(a) self) -> Tensor(a)"}) {
    declarations.add(schema, Role::View, [](const Args& args) { return args[0]; });
  }
}

}  // namespace rushlight::core
