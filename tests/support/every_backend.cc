#include "tandem/tests/support/every_backend.h"

#include <pthread.h>

#include <cstdlib>
#include <numeric>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

#include "tandem/backends/backend.h"
#include "tandem/backends/sim.h"

namespace tandem::test {
namespace {

class FunctionTest : public ::testing::Test {
 public:
  explicit FunctionTest(std::function<void()> body) : body_(std::move(body)) {}
  void TestBody() override { body_(); }

 private:
  std::function<void()> body_;
};

struct Pairing {
  const Backend& cpu;
  const Backend& io;
};

}  // namespace

std::vector<std::uint64_t> Seeds(int count) {
  if (const char* seed = std::getenv("TANDEM_SEED")) return {std::stoull(seed)};
  if (const char* wanted = std::getenv("TANDEM_SEEDS")) count = std::stoi(wanted);
  std::vector<std::uint64_t> seeds(count);
  std::iota(seeds.begin(), seeds.end(), 0);
  return seeds;
}

bool RegisterOnEveryBackend(const char* suite, const char* name, const char* file, int line,
                            int seeds, const std::function<void(Runtime&)>& body) {
  const auto add = [&](const std::string& variant, const std::function<void()>& run) {
    ::testing::RegisterTest(suite, absl::StrCat(name, "/", variant).c_str(), nullptr, nullptr, file,
                            line, [run]() -> ::testing::Test* { return new FunctionTest(run); });
  };
  for (const Pairing pair : {Pairing{kFifoBackend, kFifoBackend},
                             {kStealingBackend, kAsioBackend},
                             {kTbbBackend, kFifoBackend},
                             {kAsioBackend, kAsioBackend},
                             {kStealingBackend, kInlineBackend}}) {
    for (const int threads : {1, 2, 16}) {
      add(absl::StrCat(pair.cpu.name, "_", pair.io.name, "_", threads),
          [=] { body(*MakeRuntime(pair.cpu, pair.io, {threads, threads}).value()); });
    }
  }
  add("serial", [=] { body(*MakeRuntime(kSerialBackend, kSerialBackend).value()); });
  add("sim", [=] {
    for (const std::uint64_t seed : Seeds(seeds)) {
      SCOPED_TRACE(absl::StrCat("replay with --test_env=TANDEM_SEED=", seed));
      body(*MakeSimRuntime(seed));
      if (::testing::Test::HasFailure()) return;
    }
  });
  return true;
}

void RunOnSmallStack(std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{256} << 10);
  const auto run = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &body), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace tandem::test
