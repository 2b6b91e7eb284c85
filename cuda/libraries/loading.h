#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <vector>

#include "cuda/device.h"
#include "runtime/support/system.h"

namespace rushlight::core::cuda {

/// With a workspace of ours, the libraries allocate nothing while a graph is captured.
inline constexpr size_t workspace_bytes = size_t{32} << 20;

/// One library's idle handles. None is ever destroyed, since that waits for the whole device.
class HandlePool {
 public:
  /// Null if the library cannot start on the device.
  void* take(const Gpu& gpu, int (*create)(void** handle));
  /// A library that is newer than the driver loads, and only fails here.
  bool can_start(const Gpu& gpu, int (*create)(void** handle));
  void give_back(const Gpu& gpu, void* handle);

 private:
  std::mutex mutex_;
  std::multimap<int, void*> idle_;  // By device.
};

void set_library_folders(std::vector<std::string> folders);

/// Offers `accept` each version of one of NVIDIA's libraries that loads, until it takes one. `stem` is such
/// as "cublas". The system's loader is asked first, and then the folders that have been set.
bool find_library(std::string_view stem, std::initializer_list<int> versions,
                  const std::function<bool(const SharedLibrary&)>& accept);

}  // namespace rushlight::core::cuda
