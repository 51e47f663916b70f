// Bridges between futures and Asio's asynchronous operations, in both directions.
//
//   Future<size_t> read = asio::async_read(socket, buffer, UseFuture{stop});
//   absl::StatusOr<int> sum = co_await AwaitFuture(cpu.Submit(Sum), asio::use_awaitable);
#pragma once

#include <exception>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "boost/asio/any_io_executor.hpp"
#include "boost/asio/associated_executor.hpp"
#include "boost/asio/async_result.hpp"
#include "boost/asio/bind_cancellation_slot.hpp"
#include "boost/asio/bind_executor.hpp"
#include "boost/asio/cancellation_signal.hpp"
#include "boost/asio/error.hpp"
#include "boost/asio/executor_work_guard.hpp"
#include "boost/asio/post.hpp"
#include "boost/asio/strand.hpp"

#include "tandem/core/combinators.h"
#include "tandem/core/future.h"
#include "tandem/core/stop_token.h"

namespace tandem {

// A completion token that makes an operation return a Future: of nothing, of its one value, or of a
// tuple of several. A leading error code or exception becomes the future's error.
//
// Threading: the future completes on a thread of the operation's context. Use Transfer to leave it.
// Stopping:  when `stop` fires, the operation gets a terminal cancellation, and the future reports
//            the token's reason once the operation has ended.
struct UseFuture {
  StopToken stop;
};

// An Asio operation that completes with the future's Result<T>, on the handler's own executor,
// which it keeps from running out of work meanwhile.
template <class T, class Token>
auto AwaitFuture(Future<T> future, Token&& token) {
  const auto start = [](auto handler, Future<T> awaited) {
    auto work = boost::asio::make_work_guard(boost::asio::get_associated_executor(handler));
    std::move(awaited).AddCallback(
        [handler = std::move(handler), work = std::move(work)](Result<T>&& result) mutable {
          boost::asio::post(work.get_executor(),
                            [handler = std::move(handler), result = std::move(result)]() mutable {
                              std::move(handler)(std::move(result));
                            });
        });
  };
  return boost::asio::async_initiate<Token, void(Result<T>)>(start, token, std::move(future));
}

namespace internal {

inline absl::Status AsioFailure(const boost::system::error_code& error) {
  if (!error) return absl::OkStatus();
  if (error == boost::asio::error::operation_aborted) return absl::CancelledError(error.message());
  if (error == boost::asio::error::eof) return absl::OutOfRangeError(error.message());
  if (error.category() != boost::system::system_category()) {
    return absl::UnknownError(error.message());
  }
  return {absl::ErrnoToStatusCode(error.value()), error.message()};
}

inline absl::Status AsioFailure(const std::exception_ptr& exception) {
  if (exception == nullptr) return absl::OkStatus();
  try {
    std::rethrow_exception(exception);
  } catch (const boost::system::system_error& error) {
    return AsioFailure(error.code());
  } catch (...) {
    return StatusFromCurrentException();
  }
}

// Turns a completion handler's arguments into a Result.
template <class... Values>
struct AsioCompletion {
  using Value = std::tuple<Values...>;
  static Result<Value> Convert(Values... values) { return Value(std::move(values)...); }
};
template <>
struct AsioCompletion<> {
  using Value = void;
  static absl::Status Convert() { return absl::OkStatus(); }
};
template <class Only>
struct OneValueCompletion {
  using Value = Only;
  static Result<Only> Convert(Only value) { return Result<Only>(std::in_place, std::move(value)); }
};

template <class Error>
concept AsioError =
    std::is_same_v<Error, boost::system::error_code> || std::is_same_v<Error, std::exception_ptr>;

template <class Only>
  requires(!AsioError<Only>)
struct AsioCompletion<Only> : OneValueCompletion<Only> {};

template <AsioError Error, class... Values>
struct AsioCompletion<Error, Values...> {
  using Value = AsioCompletion<Values...>::Value;
  static Result<Value> Convert(const Error& error, Values... values) {
    if (error) return AsioFailure(error);
    return AsioCompletion<Values...>::Convert(std::move(values)...);
  }
};

}  // namespace internal
}  // namespace tandem

template <class... Arguments>
class boost::asio::async_result<tandem::UseFuture, void(Arguments...)> {
  using Completion = tandem::internal::AsioCompletion<std::decay_t<Arguments>...>;
  using Value = Completion::Value;

 public:
  template <class Initiation, class... Args>
  // NOLINTNEXTLINE(readability-identifier-naming): Asio's name.
  static tandem::Future<Value> initiate(Initiation&& initiation, const tandem::UseFuture& token,
                                        Args&&... args) {
    if (token.stop.stop_requested()) return token.stop.status();
    // A signal is not thread-safe, so it shares a strand with every step of the operation.
    struct Cancellation {
      cancellation_signal signal;
      bool finished = false;
    };
    auto cancellation = std::make_shared<Cancellation>();
    auto strand = make_strand(get_associated_executor(initiation));
    tandem::Promise<Value> promise;
    tandem::Future<Value> future = promise.GetFuture();

    auto finish = [cancellation, stop = token.stop,
                   promise = std::move(promise)](std::decay_t<Arguments>... arguments) mutable {
      cancellation->finished = true;
      tandem::Result<Value> result = Completion::Convert(std::move(arguments)...);
      if (absl::IsCancelled(tandem::StatusOf(result)) && stop.stop_requested()) {
        result = stop.status();
      }
      promise.MarkFinished(std::move(result));
    };
    std::forward<Initiation>(initiation)(
        bind_executor(strand,
                      bind_cancellation_slot(cancellation->signal.slot(), std::move(finish))),
        std::forward<Args>(args)...);

    tandem::StopCallback on_stop(token.stop, [cancellation, strand](const absl::Status&) {
      post(strand, [cancellation] {
        if (!cancellation->finished) cancellation->signal.emit(cancellation_type::terminal);
      });
    });
    return tandem::Holding(std::move(future), std::move(on_stop));
  }
};
