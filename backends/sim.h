// A runtime for tests. Like `serial` it has no threads, but it runs queued tasks in an order drawn
// from a seed, and its clock is virtual: time jumps to the next timer when nothing can run.
//
//   for (uint64_t seed = 0; seed < 1000; ++seed) {
//     auto runtime = MakeSimRuntime(seed);
//     EXPECT_TRUE(runtime->Wait(Job(*runtime)).ok()) << "seed " << seed;
//   }
//
// The same seed gives the same order. A wait that nothing queued or timed can end is reported as a
// deadlock, so do not complete its futures from other threads.
#pragma once

#include <cstdint>
#include <memory>

#include "tandem/core/runtime.h"

namespace tandem {

std::unique_ptr<Runtime> MakeSimRuntime(std::uint64_t seed);

}  // namespace tandem
