#pragma once

#include <functional>
#include <initializer_list>
#include <vector>

#include "runtime/support/system.h"

namespace rushlight::core::cuda {

/// With a workspace of ours, the libraries allocate nothing while a graph is captured.
inline constexpr size_t workspace_bytes = size_t{32} << 20;

void set_library_folders(std::vector<std::string> folders);

/// Offers `accept` each version of one of NVIDIA's libraries that loads, until it takes one. `stem` is such
/// as "cublas". The system's loader is asked first, and then the folders that have been set.
bool find_library(std::string_view stem, std::initializer_list<int> versions,
                  const std::function<bool(const SharedLibrary&)>& accept);

}  // namespace rushlight::core::cuda
