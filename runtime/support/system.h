#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace rushlight::core {

/// Zeroed memory for data that every call reads from end to end. A large block is asked for in huge
/// pages: scattered small ones collide in the cache long before it is full.
std::shared_ptr<std::byte> allocate_for_streaming(size_t bytes);

/// A library that is found at run time. It is never unloaded.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name);

  explicit operator bool() const { return handle_ != nullptr; }
  /// Why it could not be loaded.
  const std::string& error() const { return error_; }

  /// Says whether the library has the function.
  template <class Function>
  bool find(const char* symbol, Function*& function) const {
    function = reinterpret_cast<Function*>(address_of(symbol));
    return function != nullptr;
  }

 private:
  void* address_of(const char* symbol) const;

  void* handle_;
  std::string error_;
};

}  // namespace rushlight::core
