// Runs a test on every backend: with one thread, with a few, with sixteen, and under `sim` for many
// seeds.
//
//   TEST_ON_EVERY_BACKEND(Suite, Behaviour) { EXPECT_OK(runtime.Wait(...)); }
//
// A failure under `sim` prints its seed. TANDEM_SEED=N replays it, and TANDEM_SEEDS=N sets how many
// are tried.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "gtest/gtest.h"

#include "tandem/core/runtime.h"

namespace tandem::test {

// Without TANDEM_SEED or TANDEM_SEEDS, 0 to `count` - 1.
std::vector<std::uint64_t> Seeds(int count);

bool RegisterOnEveryBackend(const char* suite, const char* name, const char* file, int line,
                            int seeds, const std::function<void(Runtime&)>& body);

// Runs `body` on a thread with a 256 KiB stack.
void RunOnSmallStack(std::function<void()> body);

}  // namespace tandem::test

// For tests too slow for the usual number of seeds.
#define TEST_ON_EVERY_BACKEND_WITH_SEEDS(suite, name, seeds)          \
  void suite##name(::tandem::Runtime& runtime);                       \
  const bool k##suite##name = ::tandem::test::RegisterOnEveryBackend( \
      #suite, #name, __FILE__, __LINE__, seeds, suite##name);         \
  void suite##name(::tandem::Runtime& runtime)

#define TEST_ON_EVERY_BACKEND(suite, name) TEST_ON_EVERY_BACKEND_WITH_SEEDS(suite, name, 2000)
