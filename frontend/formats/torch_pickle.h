#pragma once

#include "frontend/formats/zip.h"
#include "frontend/program/program.h"

namespace rushlight::core {

/// Runs a class's `__setstate__` on an object and its state.
using RunMethod = std::function<void(const Function& method, std::span<Value> arguments)>;

/// Reads a pickle of a TorchScript archive, whose storages lie in `folder`. It can make tensors,
/// containers and the program's own classes, and nothing else.
Value read_torch_pickle(std::string_view bytes, ZipReader& zip, const std::string& folder, Program& program,
                        const RunMethod& run_method);

}  // namespace rushlight::core
