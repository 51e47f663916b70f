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

// Nor can it see the locks under which oneTBB and Arrow copy and free their own memory, or Arrow
// dropping a reference. So this hides the C library calls that they make, and the last owner's
// freeing of one of Arrow's objects. AddressSanitizer would see that come too early.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __tsan_default_suppressions() {
  return "called_from_lib:libtbb.so\n"
         "called_from_lib:libtbbmalloc.so\n"
         "called_from_lib:libarrow.so\n"
         "race:^std::_Sp_counted_*<arrow::*>::_M_d\n"
         "race:^std::_Sp_counted_*<tandem::acero_lite::PodVector<*>::_M_d\n";
}

#endif
