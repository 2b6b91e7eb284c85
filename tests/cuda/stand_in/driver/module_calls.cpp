// The entry points that load and launch kernels.

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tests/cuda/stand_in/driver/driver.h"
#include "tests/cuda/stand_in/ptx/launch.h"
#include "tests/cuda/stand_in/ptx/parser.h"

using namespace stand_in;

namespace {

/// The newest PTX that a driver takes: 7.x came with CUDA 11.x, 8.x with 12.x, and so on, roughly in step.
unsigned newest_isa_version(int driver_version) {
  const int major = driver_version / 1000, minor = driver_version % 1000 / 10;
  if (major <= 10) return major == 10 ? 63 + minor : major == 9 ? 60 + minor : 50;
  return (major - 4) * 10 + minor - (major == 12 && minor >= 6);
}

void dump(std::string_view text) {
  const char* folder = std::getenv("STAND_IN_DUMP");
  if (!folder || !*folder) return;
  mkdir(folder, 0777);
  const std::string path =
      std::string(folder) + "/" + hex(std::hash<std::string_view>()(text)).substr(2) + ".ptx";
  // Tests run side by side, and nobody should see half a file.
  const std::string draft = path + "." + std::to_string(getpid());
  std::FILE* file = std::fopen(draft.c_str(), "w");
  const bool is_written = file && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  const bool is_closed = file && std::fclose(file) == 0;
  require(is_written && is_closed && std::rename(draft.c_str(), path.c_str()) == 0, CUDA_ERROR_UNKNOWN,
          "cannot write into STAND_IN_DUMP");
}

/// A log buffer among the options. Its size is passed in place of a pointer and becomes the length written.
struct Log {
  char* buffer = nullptr;
  void** size = nullptr;

  void write(const std::string& text) const {
    if (!buffer || !size) return;
    const auto capacity = static_cast<unsigned>(reinterpret_cast<uintptr_t>(*size));
    if (capacity == 0) return;
    std::snprintf(buffer, capacity, "%s", text.c_str());
    *size = reinterpret_cast<void*>(std::strlen(buffer));
  }
};

struct Logs {
  Log info, error;
};

Logs read_options(unsigned count, const CUjit_option* options, void** values) {
  require(count == 0 || (options && values), CUDA_ERROR_INVALID_VALUE, "the options are null");
  Logs logs;
  for (unsigned place = 0; place < count; ++place) {
    switch (options[place]) {
      case CU_JIT_INFO_LOG_BUFFER: logs.info.buffer = static_cast<char*>(values[place]); break;
      case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES: logs.info.size = &values[place]; break;
      case CU_JIT_ERROR_LOG_BUFFER: logs.error.buffer = static_cast<char*>(values[place]); break;
      case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: logs.error.size = &values[place]; break;
      case CU_JIT_OPTIMIZATION_LEVEL:
      case CU_JIT_TARGET_FROM_CUCONTEXT:
      case CU_JIT_LOG_VERBOSE: break;
      default:
        throw Refusal{CUDA_ERROR_INVALID_VALUE,
                      "option " + std::to_string(options[place]) + " is not simulated"};
    }
  }
  return logs;
}

bool is_within(const ptx::Extent& extent, const ptx::Extent& limit) {
  return std::equal(extent.begin(), extent.end(), limit.begin(),
                    [](uint32_t size, uint32_t most) { return size >= 1 && size <= most; });
}

/// The parameters as one buffer, from the list that cuLaunchKernel calls `extra`.
std::vector<std::byte> packed_parameters(const ptx::StateSpace& declared, void** extra) {
  constexpr uintptr_t buffer_key = 1, size_key = 2;
  const std::byte* buffer = nullptr;
  const size_t* size = nullptr;
  for (; *extra; extra += 2) {
    const auto key = reinterpret_cast<uintptr_t>(*extra);
    require(key == buffer_key || key == size_key, CUDA_ERROR_INVALID_VALUE, "an unknown key in `extra`");
    if (key == buffer_key)
      buffer = static_cast<const std::byte*>(extra[1]);
    else
      size = static_cast<const size_t*>(extra[1]);
  }
  require(buffer && size && *size == declared.size, CUDA_ERROR_INVALID_VALUE,
          "the buffer does not have the size of the kernel's parameters");
  return {buffer, buffer + declared.size};
}

std::vector<std::byte> listed_parameters(const ptx::StateSpace& declared, void** pointers) {
  std::vector<std::byte> bytes(declared.size);
  for (const ptx::Variable& parameter : declared.variables) {
    require(pointers && *pointers, CUDA_ERROR_INVALID_VALUE, "a parameter is missing");
    std::memcpy(&bytes[parameter.offset], *pointers++, parameter.size);
  }
  return bytes;
}

}  // namespace

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned option_count, CUjit_option* options,
                            void** values) {
  return enter(__func__, [&](Driver& driver) {
    const CUcontext context = driver.current().handle;
    require(module && image, CUDA_ERROR_INVALID_VALUE, "a pointer argument is null");
    const Logs logs = read_options(option_count, options, values);
    const std::string_view text = static_cast<const char*>(image);
    logs.info.write("");
    std::vector<ptx::Kernel> kernels;
    try {
      kernels =
          ptx::parse_module(text, {newest_isa_version(driver.version),
                                   static_cast<unsigned>(driver.capability_of(driver.current().device))});
    } catch (const Refusal& refusal) {
      logs.error.write(refusal.why);
      throw;
    }
    logs.error.write("");
    dump(text);
    *module = driver.modules.add({context, {}});
    for (ptx::Kernel& parsed : kernels) {
      const auto kernel = std::make_shared<const ptx::Kernel>(std::move(parsed));
      driver.modules.at(*module).functions[kernel->name] = driver.functions.add({context, *module, kernel});
    }
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return enter(__func__, [&](Driver& driver) {
    const Module& doomed = driver.modules.at(module);
    driver.current(doomed.context);
    driver.check_captures_allow_unsafe_call();
    for (const auto& [name, function] : doomed.functions) driver.functions.live.erase(function);
    driver.modules.live.erase(module);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return enter(__func__, [&](Driver& driver) {
    const Module& loaded = driver.modules.at(module);
    driver.current(loaded.context);
    const auto found = loaded.functions.find(&pointee(name));
    require(found != loaded.functions.end(), CUDA_ERROR_NOT_FOUND, "the module has no kernel of that name");
    pointee(function) = found->second;
  });
}

Work stand_in::prepare_launch(Driver& driver, const CUDA_KERNEL_NODE_PARAMS& given) {
  const Function& launched = driver.functions.at(given.function);
  const CUcontext context = driver.current(launched.context).handle;
  const ptx::Kernel& kernel = *launched.kernel;
  const ptx::Extent grid{given.grid_x, given.grid_y, given.grid_z},
      block{given.block_x, given.block_y, given.block_z};
  require(is_within(grid, max_grid), CUDA_ERROR_INVALID_VALUE, "the grid is empty or too large");
  require(is_within(block, max_block) && ptx::volume(block) <= kernel.max_threads, CUDA_ERROR_INVALID_VALUE,
          "the block is empty, or too large for the device or for .maxntid");
  require(given.shared_bytes <= ptx::max_shared_bytes - kernel.shared.size, CUDA_ERROR_INVALID_VALUE,
          "too much shared memory");
  require(!given.parameters || !given.extra, CUDA_ERROR_INVALID_VALUE,
          "the parameters are given in both ways");
  ptx::Launch launch{launched.kernel, grid, block,
                     given.extra ? packed_parameters(kernel.parameters, given.extra)
                                 : listed_parameters(kernel.parameters, given.parameters)};
  return [launch = std::move(launch), context, module = launched.module]() mutable {
    require(the_driver().modules.live.contains(module), CUDA_ERROR_ILLEGAL_INSTRUCTION,
            "the kernel's module was unloaded before it ran");
    ptx::execute(launch, the_driver().memory, context);
  };
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  return enter(__func__, [&](Driver& driver) {
    Stream& queue = driver.stream(stream);
    queue.submit(prepare_launch(driver, {function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                                         shared_bytes, parameters, extra}));
  });
}
