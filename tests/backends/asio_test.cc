#include "tandem/backends/asio.h"

#include <array>
#include <chrono>
#include <string>
#include <thread>

#include "boost/asio/co_spawn.hpp"
#include "boost/asio/io_context.hpp"
#include "boost/asio/local/connect_pair.hpp"
#include "boost/asio/local/stream_protocol.hpp"
#include "boost/asio/read.hpp"
#include "boost/asio/steady_timer.hpp"
#include "boost/asio/use_awaitable.hpp"
#include "boost/asio/write.hpp"

#include "tandem/backends/asio_future.h"
#include "tandem/backends/fifo.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::test {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

class AsioSockets : public ::testing::Test {
 protected:
  AsioSockets() { asio::local::connect_pair(near_, far_); }

  Future<std::size_t> ReadAll(const StopToken& stop = {}) {
    return asio::async_read(near_, asio::buffer(received_), UseFuture{stop});
  }

  std::shared_ptr<Executor> executor_ = MakeAsioExecutor({.threads = 2}).value();
  asio::local::stream_protocol::socket near_{*IoContextOf(*executor_)};
  asio::local::stream_protocol::socket far_{*IoContextOf(*executor_)};
  std::array<char, 4> received_{};
};

TEST_F(AsioSockets, OperationBecomesAFuture) {
  Future<std::size_t> read = ReadAll();
  asio::write(far_, asio::buffer("abc"));
  EXPECT_THAT(std::move(read).Wait(), IsOkWith(4));
  EXPECT_STREQ(received_.data(), "abc");
}

TEST_F(AsioSockets, ErrorCodeBecomesAStatus) {
  far_.close();
  EXPECT_THAT(ReadAll().Wait(), HasCode(absl::StatusCode::kOutOfRange));
}

TEST_F(AsioSockets, DeadlineCancelsAHungReadForGood) {
  asio::write(far_, asio::buffer("a", 1));
  const auto read = [&](const StopToken& stop) { return ReadAll(stop); };
  EXPECT_THAT(WithDeadline(*executor_, 5ms, read).Wait(),
              HasCode(absl::StatusCode::kDeadlineExceeded));
  asio::write(far_, asio::buffer("xyz"));  // The cancelled read must not take these.
  EXPECT_THAT(ReadAll().Wait(), IsOkWith(4));
}

TEST_F(AsioSockets, StopMayRaceCompletion) {
  for (int round = 0; round < 500; ++round) {
    const StopSource source;
    asio::steady_timer timer(*IoContextOf(*executor_), round * 100ns);
    Future<> rang = timer.async_wait(UseFuture{source.token()});
    source.RequestStop(absl::AbortedError("mine"));
    EXPECT_THAT(std::move(rang).Wait(), ::testing::AnyOf(IsOk(), FailsWith("mine")));
  }
}

asio::awaitable<int> AddOneElsewhere(Executor& cpu, std::thread::id home) {
  Future<int> future = cpu.Submit([] { return 41; });
  const Result<int> value = co_await AwaitFuture(std::move(future), asio::use_awaitable);
  EXPECT_EQ(std::this_thread::get_id(), home);
  co_return *value + 1;
}

TEST(Asio, CoroutineAwaitsAFutureAndResumesAtHome) {
  const auto cpu = MakeFifoExecutor().value();
  asio::io_context context;
  Future<int> sum =
      asio::co_spawn(context, AddOneElsewhere(*cpu, std::this_thread::get_id()), UseFuture{});
  context.run();
  EXPECT_THAT(std::move(sum).Wait(), IsOkWith(42));
}

TEST(Asio, AdoptedContextRunsTheTasksAndIsLeftAlone) {
  asio::io_context context;
  const auto work = asio::make_work_guard(context);
  const auto executor = AdoptIoContext(context);
  Future<std::thread::id> ran_on = executor->Submit([] { return std::this_thread::get_id(); });
  EXPECT_FALSE(ran_on.ready());
  context.poll();
  EXPECT_THAT(std::move(ran_on).Wait(), IsOkWith(std::this_thread::get_id()));
  EXPECT_THAT(executor->SetCapacity(2), FailsWith("cannot be resized"));
  ASSERT_OK(executor->Shutdown());
  EXPECT_FALSE(context.stopped());
}

TEST(Asio, TasksLeftInAStoppedContextAreCancelled) {
  asio::io_context context;
  auto executor = AdoptIoContext(context);
  Future<> stranded = executor->Submit([] { ADD_FAILURE(); });
  context.stop();
  executor.reset();
  EXPECT_THAT(std::move(stranded).Wait(), HasCode(absl::StatusCode::kCancelled));
  context.restart();
  EXPECT_EQ(context.run(), 1);
}

TEST(Asio, AdoptedContextServesBlockingIoOnlyIfAsked) {
  asio::io_context context;
  EXPECT_THAT(Runtime::Make(MakeFifoExecutor(), AdoptIoContext(context)),
              FailsWith("must not block"));
  EXPECT_OK(Runtime::Make(MakeFifoExecutor(), AdoptIoContext(context, {.may_block = true})));
}

}  // namespace
}  // namespace tandem::test
