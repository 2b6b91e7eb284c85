#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
// These need windows.h first.
#include <io.h>
#include <psapi.h>
#include <shellapi.h>

#include <algorithm>
#include <array>
#include <bit>
#include <system_error>

#include "runtime/support/error.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

std::wstring to_utf16(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string to_utf8(std::wstring_view wide) {
  std::string text(3 * wide.size(), '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()), text.data(),
                                  static_cast<int>(text.size()), nullptr, nullptr));
  return text;
}

std::string last_error() { return std::system_category().message(static_cast<int>(GetLastError())); }

HANDLE handle_of(FILE* file) { return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(file))); }

/// Null if this version of Windows lacks it.
template <class Function>
Function* system_function(const wchar_t* library, const char* name) {
  return std::bit_cast<Function*>(GetProcAddress(GetModuleHandleW(library), name));
}

/// The process's cores, or none if it spans several processor groups.
DWORD_PTR allowed_cores() {
  DWORD_PTR of_process = 0;
  DWORD_PTR of_system = 0;
  return GetProcessAffinityMask(GetCurrentProcess(), &of_process, &of_system) ? of_process : 0;
}

/// The compiler's thread may still be on its way out when a host unloads a plug-in, so the DLL stays.
[[maybe_unused]] const bool is_pinned = [] {
  HMODULE self = nullptr;
  return GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                            reinterpret_cast<const wchar_t*>(&is_pinned), &self) != 0;
}();

}  // namespace

// Large pages need a privilege that hosts seldom have.
std::shared_ptr<std::byte> allocate_for_streaming(size_t bytes) {
  std::byte* pages = map_pages(bytes + 1);
  if (pages == nullptr) throw OutOfMemory(fmt::format("out of memory: {} bytes could not be mapped", bytes));
  return {pages, [](std::byte* first) { unmap_pages(first, 0); }};
}

std::byte* map_pages(size_t bytes) noexcept {
  return static_cast<std::byte*>(VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE));
}

void unmap_pages(std::byte* first, size_t /*bytes*/) noexcept { VirtualFree(first, 0, MEM_RELEASE); }

size_t discard_pages(std::byte* first, size_t bytes) noexcept {
  const std::span<std::byte> pages = whole_pages_in(first, bytes);
  if (!pages.empty()) VirtualAlloc(pages.data(), pages.size(), MEM_RESET, PAGE_READWRITE);
  return pages.size();
}

std::shared_ptr<std::byte> make_executable(size_t bytes, const std::function<void(std::byte*)>& write) {
  std::shared_ptr<std::byte> pages(map_pages(bytes), [](std::byte* first) { unmap_pages(first, 0); });
  if (!pages) fail("out of memory: {} bytes could not be mapped", bytes);
  write(pages.get());
  if (DWORD before = 0; !VirtualProtect(pages.get(), bytes, PAGE_EXECUTE_READ, &before))
    fail("the system gives no executable memory ({})", last_error());
  FlushInstructionCache(GetCurrentProcess(), pages.get(), bytes);
  return pages;
}

size_t page_size() {
  SYSTEM_INFO facts;
  GetSystemInfo(&facts);
  return facts.dwPageSize;
}

uintptr_t end_of_stack() {
  // The system keeps the last pages for reporting an overflow.
  constexpr size_t guard_pages = 4;
  MEMORY_BASIC_INFORMATION region{};
  if (VirtualQuery(&region, &region, sizeof region) == 0) return 0;
  return reinterpret_cast<uintptr_t>(region.AllocationBase) + guard_pages * page_size();
}

void with_signals_blocked(const std::function<void()>& work) { work(); }

std::thread start_quiet_thread(const char* name, void (*work)()) {
  const auto run = [name, work] {
    // MinGW's threads inherit a real-time caller's priority.
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_NORMAL);
    using Describe = HRESULT WINAPI(HANDLE, const wchar_t*);
    if (auto* describe = system_function<Describe>(L"kernel32.dll", "SetThreadDescription"))
      describe(GetCurrentThread(), to_utf16(name).c_str());
    work();
  };
  try {
    return std::thread(run);
  } catch (const std::system_error&) {
    return {};
  }
}

void around_forks(void (* /*before*/)(), void (* /*after*/)()) {}

bool have_threads_been_killed() {
  auto* is_shutting_down = system_function<BOOLEAN WINAPI()>(L"ntdll.dll", "RtlDllShutdownInProgress");
  return is_shutting_down != nullptr && is_shutting_down() != 0;
}

NativePath native_path(std::string_view path) { return to_utf16(path); }

File open_file(const std::string& path, const char* mode) {
  return File(_wfopen(to_utf16(path).c_str(), (to_utf16(mode) + L"bN").c_str()));
}

bool flush_to_disk(FILE* file) { return std::fflush(file) == 0 && _commit(_fileno(file)) == 0; }

size_t read_at(FILE* file, uint64_t offset, void* into, size_t count) noexcept {
  constexpr size_t largest_read = size_t{1} << 30;
  size_t done = 0;
  for (DWORD got = 0; done < count; done += got) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset + done);
    place.OffsetHigh = static_cast<DWORD>((offset + done) >> 32);
    const auto wanted = static_cast<DWORD>(std::min(count - done, largest_read));
    if (!ReadFile(handle_of(file), static_cast<char*>(into) + done, wanted, &got, &place) || got == 0) break;
  }
  return done;
}

std::string run_in_child(const std::function<std::string()>& work) { return work(); }

std::vector<std::string> start_command(int /*argc*/, char** /*argv*/) {
  // The console outlives the command.
  static const UINT code_page = GetConsoleOutputCP();
  if (SetConsoleOutputCP(CP_UTF8)) {
    std::atexit([] {
      std::fflush(nullptr);
      SetConsoleOutputCP(code_page);
    });
  }
  // The C library's own copies have lost whatever the system's code page lacks.
  int count = 0;
  const std::unique_ptr<wchar_t*, decltype(&LocalFree)> words(CommandLineToArgvW(GetCommandLineW(), &count),
                                                              LocalFree);
  std::vector<std::string> arguments;
  for (int index = 1; index < count; ++index) arguments.push_back(to_utf8(words.get()[index]));
  return arguments;
}

std::string perf_map_path() { refuse("perf_map is for perf, which Windows lacks"); }

int process_id() { return static_cast<int>(GetCurrentProcessId()); }

int usable_cores() {
  const int count = std::popcount(allowed_cores());
  return count > 0 ? count : static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

// Windows starts a thread that wakes on an idle core by itself.
int current_core() { return -1; }
void keep_off_core(int /*core*/) {}

uint64_t peak_resident_bytes() {
  PROCESS_MEMORY_COUNTERS counters{};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return counters.PeakWorkingSetSize;
}

bool is_terminal(FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) &&
         SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

MachineFacts describe_machine() {
  std::array<wchar_t, 256> name{};
  DWORD size = name.size();
  GetComputerNameW(name.data(), &size);
  std::array<wchar_t, 256> processor{};
  size = sizeof processor;
  const bool is_known =
      RegGetValueW(HKEY_LOCAL_MACHINE, LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
                   L"ProcessorNameString", RRF_RT_REG_SZ, nullptr, processor.data(), &size) == ERROR_SUCCESS;
  return {to_utf8(name.data()), is_known ? to_utf8(processor.data()) : "x86-64", "Windows"};
}

SharedLibrary::SharedLibrary(const char* name)
    : handle_(LoadLibraryW(to_utf16(name).c_str())), error_(handle_ == nullptr ? last_error() : "") {}

void* SharedLibrary::address_of(const char* symbol) const {
  return std::bit_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), symbol));
}

}  // namespace rushlight::core
