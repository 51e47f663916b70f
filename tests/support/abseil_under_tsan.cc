// The packaged Abseil is not instrumented, so ThreadSanitizer cannot see what its mutexes,
// notifications and reference counts order. These take the place of its functions, call them, and
// say so.

#ifdef __SANITIZE_THREAD__

#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

#include <mutex>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"

namespace {

// Calls the library's own version of `function`.
template <class Function>
void CallLibrary(Function function, const void* self) {
  Dl_info symbol;
  dladdr(*reinterpret_cast<void**>(&function), &symbol);
  reinterpret_cast<void (*)(const void*)>(dlsym(RTLD_NEXT, symbol.dli_sname))(self);
}

}  // namespace

void absl::Mutex::Dtor() {}

void absl::Mutex::lock() {
  CallLibrary(&Mutex::lock, this);
  __tsan_acquire(this);
}

void absl::Mutex::unlock() {
  __tsan_release(this);
  CallLibrary(&Mutex::unlock, this);
}

void absl::Notification::Notify() {
  __tsan_release(this);
  CallLibrary(&Notification::Notify, this);
}

void absl::Notification::WaitForNotification() const {
  CallLibrary(&Notification::WaitForNotification, this);
  __tsan_acquire(const_cast<Notification*>(this));
}

// The lock orders the last release, which frees the status, after the others.
void absl::status_internal::StatusRep::Unref() const {
  static std::recursive_mutex mutex;
  const std::scoped_lock lock(mutex);
  CallLibrary(&StatusRep::Unref, this);
}

#endif
