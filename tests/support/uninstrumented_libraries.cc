// The packaged Abseil is not instrumented, so ThreadSanitizer cannot see what a status's reference
// count orders. This takes the place of its function, and calls it under a lock that does show.

#ifdef __SANITIZE_THREAD__

#include <dlfcn.h>

#include <mutex>

#include "absl/status/status.h"

void absl::status_internal::StatusRep::Unref() const {
  static std::recursive_mutex mutex;
  const std::scoped_lock lock(mutex);
  auto ours = &StatusRep::Unref;
  Dl_info symbol;
  dladdr(*reinterpret_cast<void**>(&ours), &symbol);
  reinterpret_cast<void (*)(const void*)>(dlsym(RTLD_NEXT, symbol.dli_sname))(this);
}

// Nor can it see the locks under which oneTBB and Arrow copy and free their own memory. This hides
// only the C library calls that they make, and none of our code's accesses.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __tsan_default_suppressions() { return "called_from_lib:libtbb.so\n"; }

#endif
