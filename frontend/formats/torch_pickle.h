#pragma once

#include "frontend/formats/zip.h"
#include "frontend/program/program.h"

namespace rushlight::core {

/// Runs a class's `__setstate__` on an object and its state, or the script that restores packed parameters.
using RunMethod = std::function<Value(const Function& method, std::span<Value> arguments)>;

/// Reads a pickle of a TorchScript archive, whose storages lie in `folder`. It can make tensors,
/// containers, packed parameters and the program's own classes, and nothing else.
///
/// Without `run_method` it reads a weight of an exported program instead. That may be one of torchao's
/// subclasses of Tensor, which becomes a dict of the tensors that it holds.
Value read_torch_pickle(std::string_view bytes, ZipReader& zip, const std::string& folder, Program& program,
                        const RunMethod& run_method);

}  // namespace rushlight::core
