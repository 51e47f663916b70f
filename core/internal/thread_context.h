// What the current thread is in the middle of: whose task it runs, and how deep in callbacks.
#pragma once

#include "absl/status/status.h"

#include "tandem/core/task.h"

namespace tandem {

class Executor;

namespace internal {

// Nested callbacks beyond this many are deferred. Small enough for a 256 KiB stack.
inline constexpr int kMaxCallbackDepth = 32;

struct ThreadContext {
  Executor* executor;
  int callback_depth;
  int stop_callbacks;  // Counted apart, since they are never deferred.
  int posting_scopes;
  Task* first_deferred;
  Task* last_deferred;
};

inline constinit thread_local ThreadContext this_thread{};

// While one lives, this thread posts a bound callback even to the executor that it is on. For code
// that other threads wait on, and that must not be held up by a callback's work.
class PostingScope {
 public:
  PostingScope() { ++this_thread.posting_scopes; }
  PostingScope(const PostingScope&) = delete;
  PostingScope& operator=(const PostingScope&) = delete;
  ~PostingScope() { --this_thread.posting_scopes; }
};

// Whether a callback bound to `executor`, or to none, may run on this thread without being posted.
inline bool CanRunHere(const Executor* executor) {
  return executor == nullptr ||
         (executor == this_thread.executor && this_thread.posting_scopes == 0);
}

// Whether it may also run on this stack right now.
inline bool CanRunInline(const Executor* executor) {
  return this_thread.callback_depth < kMaxCallbackDepth && CanRunHere(executor);
}

// Fails inside a task or callback, where blocking could deadlock.
absl::Status CheckMayBlock();

// Runs `continuation` inline if it can. Otherwise posts it to `executor` or, when only the depth
// is in the way, defers it until the innermost callback has returned.
void Dispatch(Task* continuation, Executor* executor) noexcept;

// Brackets one inline callback, and afterwards runs whatever that had to defer.
class CallbackScope {
 public:
  CallbackScope() { ++this_thread.callback_depth; }
  CallbackScope(const CallbackScope&) = delete;
  CallbackScope& operator=(const CallbackScope&) = delete;

  ~CallbackScope() {
    if (this_thread.first_deferred != nullptr) [[unlikely]] {
      RunDeferred();
    }
    --this_thread.callback_depth;
  }

 private:
  static void RunDeferred() noexcept;
};

}  // namespace internal
}  // namespace tandem
