// Programs name and compare devices, but every tensor is on the module's device, whatever was asked for.

#include "operators/families.h"
#include "runtime/ir/coerce.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/kernel/accelerator.h"

namespace rushlight::core {
namespace {

Value device_named(std::string_view name) {
  const std::optional<Device> device = parse_device(name);
  if (device) return *device;
  fail("'{}' does not name a device; give a type such as cpu or cuda, and perhaps ':' and an index", name);
}

/// The GPU's number, or -1 for the CPU.
int gpu_of(const Args& args) { return args.context.accelerator ? args.context.accelerator->device() : -1; }

Value no(const Args& /*args*/) { return false; }

}  // namespace

void declare_devices(Declarations& declarations) {
  declarations.add("device(str a) -> Device", Role::Pure,
                   [](const Args& args) { return device_named(args[0].string()); });
  declarations.add("device(str type, int index) -> Device", Role::Pure, [](const Args& args) -> Value {
    return device_named(fmt::format("{}:{}", args[0].string(), args[1].integer()));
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

  declarations.add("prim::device(Tensor a) -> Device", Role::Pure, [](const Args& args) -> Value {
    return Device{gpu_of(args) < 0 ? Device::Kind::Cpu : Device::Kind::Cuda,
                  static_cast<int8_t>(gpu_of(args))};
  });
  declarations.add("get_device(Tensor self) -> int", Role::Pure,
                   [](const Args& args) -> Value { return gpu_of(args); });
  declarations.add("prim::is_cpu(Tensor a) -> bool", Role::Pure,
                   [](const Args& args) -> Value { return gpu_of(args) < 0; });
  declarations.add("prim::is_cuda(Tensor a) -> bool", Role::Pure,
                   [](const Args& args) -> Value { return gpu_of(args) >= 0; });
  for (const char* schema :
       {"prim::is_mps(Tensor a) -> bool", "prim::is_xpu(Tensor a) -> bool", "prim::is_meta(Tensor a) -> bool",
        "is_autocast_enabled() -> bool", "is_autocast_cpu_enabled() -> bool"}) {
    declarations.add(schema, Role::Pure, no);
  }
  for (const char* schema : {"cpu(Tensor(a) self) -> Tensor(a)", "cuda(Tensor(a) self) -> Tensor(a)"}) {
    declarations.add(schema, Role::View, [](const Args& args) { return args[0]; });
  }
}

}  // namespace rushlight::core
