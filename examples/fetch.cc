// Fetches blobs from a server on loopback and checks them, inside the application's own io_context
// and TBB arena: at most 64 MiB in flight, a deadline on each, and a stop at the first error.
//
// Usage: fetch [missing | silent], to make the server drop or ignore one request.

#include <algorithm>
#include <atomic>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <iostream>
#include <thread>

#include "tandem/backends/asio.h"
#include "tandem/backends/asio_future.h"
#include "tandem/backends/tbb.h"
#include "tandem/scheduler/throttle.h"

namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace tandem;

constexpr int kBlobs = 24;
constexpr std::int64_t kBlobBytes = 8 << 20;
constexpr char kFaultyBlob = 10;

// A request is one byte, and its reply is kBlobBytes copies of that byte.
asio::awaitable<void> Reply(tcp::socket socket, std::string fault) {
  char blob = 0;
  co_await asio::async_read(socket, asio::buffer(&blob, 1));
  if (blob == kFaultyBlob && fault == "silent") co_await socket.async_wait(tcp::socket::wait_read);
  if (blob == kFaultyBlob && !fault.empty()) co_return;
  const std::string bytes(kBlobBytes, blob);
  co_await asio::async_write(socket, asio::buffer(bytes));
}

asio::awaitable<void> Serve(tcp::acceptor& acceptor, std::string fault) {
  while (true) {
    tcp::socket socket = co_await acceptor.async_accept();
    asio::co_spawn(acceptor.get_executor(), Reply(std::move(socket), fault), asio::detached);
  }
}

Future<std::string> Fetch(asio::io_context& context, tcp::endpoint server, char blob,
                          StopToken stop) {
  const UseFuture use_future{std::move(stop)};
  tcp::socket socket(context);
  std::string bytes(kBlobBytes, '\0');
  absl::Status status = co_await socket.async_connect(server, use_future);
  if (status.ok())
    status = (co_await asio::async_write(socket, asio::buffer(&blob, 1), use_future)).status();
  if (status.ok())
    status = (co_await asio::async_read(socket, asio::buffer(bytes), use_future)).status();
  if (!status.ok()) co_return status;
  co_return bytes;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string fault = argc > 1 ? argv[1] : "";
  const std::chrono::seconds deadline(fault == "silent" ? 1 : 60);
  asio::io_context context;
  tcp::acceptor acceptor(context, {asio::ip::address_v4::loopback(), 0});
  const tcp::endpoint server = acceptor.local_endpoint();
  asio::co_spawn(context, Serve(acceptor, fault), asio::detached);
  const std::jthread network_thread([&] { context.run(); });
  tbb::task_arena arena(2, /*reserved_for_masters=*/0);

  const std::shared_ptr<Executor> network = AdoptIoContext(context);
  const std::shared_ptr<Executor> cpu = AdoptTbbArena(arena);
  std::atomic<std::int64_t> good_bytes = 0;
  const auto fetch_and_check = [&](char blob, const StopToken& job_stop) {
    const auto fetch = [&, blob](const StopToken& stop) {
      return network->Submit([&, blob, stop] { return Fetch(context, server, blob, stop); });
    };
    return cpu->Transfer(WithDeadline(*network, deadline, fetch, job_stop))
        .Then(
            [&, blob](const std::string& bytes) { good_bytes += std::ranges::count(bytes, blob); });
  };
  const absl::Status status =
      AsyncTaskScheduler::Make([&](AsyncTaskScheduler& job) {
        const auto in_flight = ThrottledAsyncTaskScheduler::Make(job, 64 << 20);
        for (char blob = 0; blob < kBlobs; ++blob) {
          in_flight->AddSimpleTask([&, blob] { return fetch_and_check(blob, job.stop_token()); },
                                   {.cost = kBlobBytes});
        }
      }).Wait();

  Executor::ShutdownTogether({cpu.get(), network.get()}, ShutdownMode::kDrain).IgnoreError();
  context.stop();
  std::cout << status << ": " << (good_bytes >> 20) << " MiB\n";
}
