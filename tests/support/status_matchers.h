// Matchers and assertions for statuses and results.
#pragma once

#include <string>
#include <utility>

#include "gmock/gmock.h"

#include "tandem/core/result.h"

namespace tandem::test {

MATCHER(IsOk, "is OK") { return StatusOf(arg).ok(); }

MATCHER_P(HasCode, code, "") { return StatusOf(arg).code() == code; }

MATCHER_P(FailsWith, text, "") {
  return !StatusOf(arg).ok() && StatusOf(arg).message().find(text) != std::string::npos;
}

MATCHER_P(IsOkWith, matcher, "") {
  return arg.ok() && ::testing::ExplainMatchResult(matcher, *arg, result_listener);
}

}  // namespace tandem::test

#define EXPECT_OK(result) EXPECT_THAT(result, ::tandem::test::IsOk())
#define ASSERT_OK(result) ASSERT_THAT(result, ::tandem::test::IsOk())
