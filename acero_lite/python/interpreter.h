// Keeps the engine and the Python interpreter out of each other's way: the GIL, Ctrl-C and exit.
#pragma once

#include <chrono>

#include "absl/functional/function_ref.h"

#include "tandem/backends/default.h"

namespace tandem::acero_lite::python {

// Calls `fn` with the GIL, from any thread. Returns false, without calling it, once Python is
// exiting.
bool WithGil(absl::FunctionRef<void()> fn);

// Releases the GIL, if this thread holds it, until destruction.
class GilRelease {
 public:
  GilRelease();
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;
  ~GilRelease();

 private:
  void* thread_state_ = nullptr;
};

template <class Fn>
auto WithoutGil(Fn fn) {
  const GilRelease release;
  return fn();
}

// Runs Python's signal handlers, at most every few milliseconds, and returns whether one raised.
bool WasInterrupted();

// For an interrupt that was swallowed where no exception can pass: Python then sees it afresh.
void RaiseInterruptAgain();

// Waits without the GIL. On Ctrl-C, it fires `stop`, sets `interrupted`, and waits for the query to
// end.
template <class T>
Result<T> Await(Future<T> future, const StopSource& stop, bool& interrupted) {
  constexpr auto kSignalPeriod = std::chrono::milliseconds(50);
  Runtime& runtime = DefaultRuntime();
  do {
    if (!interrupted && WasInterrupted()) {
      interrupted = true;
      stop.RequestStop(absl::CancelledError("interrupted"));
    }
  } while (runtime.cpu().capabilities().has_threads &&
           !future.WaitFor(kSignalPeriod).value_or(true));
  return runtime.Wait(std::move(future));
}

// At exit: stops every query, and waits until no thread of ours could call into Python.
void ShutDown();

}  // namespace tandem::acero_lite::python
