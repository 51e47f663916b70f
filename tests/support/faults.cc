// Counts the calls that change files, and breaks the one numbered $FAULT_AT: with ENOSPC or, if
// $FAULT_KILLS is set, with SIGKILL. It says so on standard error first, where it also names each
// call that gets through.

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace {

template <class Result, class... Args>
Result CallReal(const char* name, Args... args) {
  std::fprintf(stderr, "call %s\n", name);
  return reinterpret_cast<Result (*)(Args...)>(dlsym(RTLD_NEXT, name))(args...);
}

bool Faults() {
  static std::atomic<int> calls = 0;
  const char* chosen = std::getenv("FAULT_AT");
  if (chosen == nullptr || ++calls != std::strtol(chosen, nullptr, 10)) return false;
  std::fputs("fault injected\n", stderr);
  if (std::getenv("FAULT_KILLS") != nullptr) std::raise(SIGKILL);
  errno = ENOSPC;
  return true;
}

}  // namespace

extern "C" {

ssize_t write(int file, const void* bytes, size_t size) {
  // Threads also wake each other by writing eight bytes.
  return file > STDERR_FILENO && size > 8 && Faults()
             ? -1
             : CallReal<ssize_t>("write", file, bytes, size);
}
ssize_t pwrite(int file, const void* bytes, size_t size, off_t at) {
  return Faults() ? -1 : CallReal<ssize_t>("pwrite", file, bytes, size, at);
}
int fsync(int file) { return Faults() ? -1 : CallReal<int>("fsync", file); }
int flock(int file, int operation) {
  return Faults() ? -1 : CallReal<int>("flock", file, operation);
}
int mkdir(const char* path, mode_t mode) {
  return Faults() ? -1 : CallReal<int>("mkdir", path, mode);
}
int link(const char* from, const char* to) noexcept {
  return Faults() ? -1 : CallReal<int>("link", from, to);
}
int unlinkat(int directory, const char* path, int flags) noexcept {
  return Faults() ? -1 : CallReal<int>("unlinkat", directory, path, flags);
}
int renameat2(int from_directory, const char* from, int to_directory, const char* to,
              unsigned flags) noexcept {
  return Faults() ? -1 : CallReal<int>("renameat2", from_directory, from, to_directory, to, flags);
}
}
