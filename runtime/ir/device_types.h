#pragma once

#include <string_view>

#include "runtime/value/value.h"

namespace rushlight::core {

/// Every type of device that PyTorch can name. A Device's kind is a position here. Programs hold and compare
/// them all, though only the first two run anything.
inline constexpr std::string_view device_types[] = {
    "cpu",    "cuda", "fpga", "hip",    "hpu",    "ideep",         "ipu", "lazy",   "maia", "meta",
    "mkldnn", "mps",  "mtia", "opencl", "opengl", "privateuseone", "ve",  "vulkan", "xla",  "xpu"};

inline std::string_view name_of(Device::Kind kind) { return device_types[static_cast<size_t>(kind)]; }

}  // namespace rushlight::core
