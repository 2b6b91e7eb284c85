// What Linux and macOS have in common.

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <system_error>

#include "runtime/support/error.h"
#include "runtime/support/system.h"

namespace rushlight::core {

void unmap_pages(std::byte* first, size_t bytes) noexcept { munmap(first, bytes); }

size_t page_size() { return sysconf(_SC_PAGESIZE); }

void with_signals_blocked(const std::function<void()>& work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto restore = [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> restorer(&before, restore);
  work();
}

void around_forks(void (*before)(), void (*after)()) { pthread_atfork(before, after, after); }

bool have_threads_been_killed() { return false; }

NativePath native_path(std::string_view path) { return NativePath(path); }

File open_file(const std::string& path, const char* mode) {
  return File(std::fopen(path.c_str(), (std::string(mode) + "be").c_str()));
}

bool flush_to_disk(FILE* file) { return std::fflush(file) == 0 && fsync(fileno(file)) == 0; }

size_t read_at(FILE* file, uint64_t offset, void* into, size_t count) noexcept {
  size_t done = 0;
  while (done < count) {
    const ssize_t got =
        pread(fileno(file), static_cast<char*>(into) + done, count - done, static_cast<off_t>(offset + done));
    if (got > 0) {
      done += got;
    } else if (got == 0 || errno != EINTR) {
      break;
    }
  }
  return done;
}

std::string run_in_child(const std::function<std::string()>& work) {
  const File answer(std::tmpfile());
  std::fflush(nullptr);
  const pid_t child = answer ? fork() : -1;
  if (child < 0) fail("cannot start a process: {}", std::generic_category().message(errno));
  if (child == 0) {
    const std::string text = work();
    std::fwrite(text.data(), 1, text.size(), answer.get());
    _exit(std::fflush(nullptr) == 0 ? 0 : 1);
  }
  if (int status = 0; waitpid(child, &status, 0) != child || status != 0)
    fail("the measuring process has died");
  std::fseek(answer.get(), 0, SEEK_END);
  std::string text(std::ftell(answer.get()), '\0');
  std::rewind(answer.get());
  text.resize(std::fread(text.data(), 1, text.size(), answer.get()));
  return text;
}

std::vector<std::string> start_command(int argc, char** argv) {
  return {argv + (argc > 0 ? 1 : 0), argv + argc};
}

std::string perf_map_path() { return fmt::format("/tmp/perf-{}.map", getpid()); }

int process_id() { return getpid(); }

bool is_terminal(FILE* stream) { return isatty(fileno(stream)) == 1; }

SharedLibrary::SharedLibrary(const char* name)
    : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)), error_(handle_ == nullptr ? dlerror() : "") {}

void* SharedLibrary::address_of(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace rushlight::core
