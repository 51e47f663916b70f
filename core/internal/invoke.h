// The boundary to user code: whatever a handler returns or throws becomes a Result or a Future.
#pragma once

#include <type_traits>
#include <utility>

#include "tandem/core/result.h"

namespace tandem {

template <class T = void>
class Future;

namespace internal {

// For a handler returning R: the `Value` it yields, and the `Outcome` that carries it or an error.
template <class R>
struct Returned {
  using Value = R;
  using Outcome = Result<R>;
};
template <>
struct Returned<absl::Status> : Returned<void> {};
template <class T>
struct Returned<absl::StatusOr<T>> : Returned<T> {};
template <class T>
struct Returned<Future<T>> {
  using Value = T;
  using Outcome = Future<T>;
};

template <class Fn, class... Args>
using ReturnedBy = Returned<std::remove_cvref_t<std::invoke_result_t<Fn&, Args...>>>;

template <class Fn, class... Args>
using FutureOf = Future<typename ReturnedBy<Fn, Args...>::Value>;

// Call inside a catch block.
absl::Status StatusFromCurrentException() noexcept;

// Prints a failure that has no future to travel in.
void ReportUnobserved(const absl::Status& failure) noexcept;

template <class Fn, class... Args>
ReturnedBy<Fn, Args...>::Outcome Invoke(Fn& fn, Args&&... args) noexcept {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Fn&, Args...>>) {
      fn(std::forward<Args>(args)...);
      return absl::OkStatus();
    } else {
      return fn(std::forward<Args>(args)...);
    }
  } catch (...) {
    return StatusFromCurrentException();
  }
}

// Invokes a function whose result nobody awaits.
template <class Fn, class... Args>
void InvokeDetached(Fn& fn, Args&&... args) noexcept {
  static_assert(std::is_void_v<std::invoke_result_t<Fn&, Args...>>,
                "this result would be lost; use Submit or Then");
  try {
    fn(std::forward<Args>(args)...);
  } catch (...) {
    ReportUnobserved(StatusFromCurrentException());
  }
}

// Invokes `fn` on the value of a successful result, or on nothing if it has none.
template <class Fn>
auto InvokeOnValue(Fn& fn, const absl::Status& /*ok*/) noexcept {
  return Invoke(fn);
}
template <class Fn, class T>
auto InvokeOnValue(Fn& fn, absl::StatusOr<T>&& result) noexcept {
  return Invoke(fn, *std::move(result));
}

}  // namespace internal
}  // namespace tandem
