// Runs tasks on a Boost.Asio io_context. To mix futures with Asio's operations, see asio_future.h.
#pragma once

#include <memory>

#include "tandem/backends/backend.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace tandem {

// Makes a context of its own, whose threads start on demand.
MadeExecutor MakeAsioExecutor(const ExecutorOptions& options = {});

// The context behind an executor of this backend, for making sockets and timers; otherwise null.
boost::asio::io_context* IoContextOf(Executor& executor);

struct AdoptedContextOptions {
  int threads = 1;  // How many threads the application runs the context on.
  // A blocking read would stall the application's sockets, so by default a Runtime refuses this
  // executor for I/O.
  bool may_block = false;
};

// Shares the application's context, which is never resized or stopped, and must outlive the
// executor. The application keeps it running, usually with a work guard. Tasks that a stopped
// context leaves behind are cancelled at shutdown.
std::shared_ptr<Executor> AdoptIoContext(boost::asio::io_context& context,
                                         const AdoptedContextOptions& options = {});

}  // namespace tandem
