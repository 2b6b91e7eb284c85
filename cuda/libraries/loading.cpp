#include "cuda/libraries/loading.h"

#include <fmt/core.h>

#include <mutex>

namespace rushlight::core::cuda {
namespace {

#ifdef _WIN32
constexpr std::string_view library_name = "{}{}64_{}.dll";
#else
constexpr std::string_view library_name = "{}lib{}.so.{}";
#endif

std::mutex folders_mutex;

std::vector<std::string>& library_folders() {
  static std::vector<std::string> folders;
  return folders;
}

}  // namespace

void* HandlePool::take(const Gpu& gpu, int (*create)(void** handle)) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto idle = idle_.extract(gpu.index())) return idle.mapped();
  }
  const Current current(gpu);
  const ApartFromCaptures apart;
  void* handle = nullptr;
  return create(&handle) == 0 ? handle : nullptr;
}

bool HandlePool::can_start(const Gpu& gpu, int (*create)(void** handle)) {
  void* handle = take(gpu, create);
  if (handle != nullptr) give_back(gpu, handle);
  return handle != nullptr;
}

void HandlePool::give_back(const Gpu& gpu, void* handle) {
  const std::lock_guard lock(mutex_);
  idle_.emplace(gpu.index(), handle);
}

void set_library_folders(std::vector<std::string> folders) {
  const std::lock_guard lock(folders_mutex);
  library_folders() = std::move(folders);
}

bool find_library(std::string_view stem, std::initializer_list<int> versions,
                  const std::function<bool(const SharedLibrary&)>& accept) {
  std::vector<std::string> prefixes{""};
  {
    const std::lock_guard lock(folders_mutex);
    for (const std::string& folder : library_folders()) prefixes.push_back(folder + "/");
  }
  for (const std::string& prefix : prefixes) {
    for (const int version : versions) {
      const SharedLibrary library(fmt::format(library_name, prefix, stem, version).c_str());
      if (library && accept(library)) return true;
    }
  }
  return false;
}

}  // namespace rushlight::core::cuda
