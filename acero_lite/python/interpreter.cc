#include "tandem/acero_lite/python/interpreter.h"

#include <Python.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "tandem/acero_lite/io/location.h"

namespace tandem::acero_lite::python {
namespace {

std::atomic<bool> exited = false;
std::atomic<std::thread::id> exiting_thread;
std::atomic<bool> used = false;

// Once Python finalises, it ends any other thread that asks for the GIL, by unwinding through us.
bool MayTakeGil() { return !exited || exiting_thread == std::this_thread::get_id(); }

}  // namespace

bool WithGil(absl::FunctionRef<void()> fn) {
  if (!MayTakeGil() || Py_IsInitialized() == 0) return false;
  const PyGILState_STATE state = PyGILState_Ensure();
  fn();
  PyGILState_Release(state);
  return true;
}

GilRelease::GilRelease() {
  used = true;
  if (Py_IsInitialized() != 0 && PyGILState_Check() != 0) thread_state_ = PyEval_SaveThread();
}

GilRelease::~GilRelease() {
  if (thread_state_ == nullptr) return;
  while (!MayTakeGil()) pause();  // A daemon thread, which the process is about to take with it.
  PyEval_RestoreThread(static_cast<PyThreadState*>(thread_state_));
}

bool WasInterrupted() {
  constexpr auto kPeriod = std::chrono::milliseconds(40);
  thread_local TimePoint checked = Clock::now();
  // Only the main thread runs handlers.
  if (Clock::now() - checked < kPeriod || gettid() != getpid()) return false;
  checked = Clock::now();
  bool raised = false;
  WithGil([&] {
    raised = PyErr_CheckSignals() != 0;
    PyErr_Clear();
  });
  return raised;
}

void RaiseInterruptAgain() { PyErr_SetInterrupt(); }

void ShutDown() {
  if (used) {
    const GilRelease release;
    DefaultRuntime().Shutdown().IgnoreError();
    ShutDownObjectStores();
  }
  exiting_thread = std::this_thread::get_id();
  exited = true;
}

}  // namespace tandem::acero_lite::python
