// How a scalar function is entered under its name. functions.cc gathers the tables.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <string>

#include "tandem/acero_lite/expr/operators.h"

namespace tandem::acero_lite {

using Bound = StatusOr<BoundPtr>;

struct Function {
  static constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();

  std::size_t min_args;
  std::size_t max_args;
  std::function<Bound(Args)> make;
};

using FunctionTable = std::map<std::string, Function>;

FunctionTable NumberFunctions();
FunctionTable TextFunctions();
FunctionTable TimeFunctions();

// One of Arrow's functions, of one argument, that cannot fail.
inline Function Kernel(const char* name) {
  return {1, 1, [=](Args args) { return MakeKernelCall(name, std::move(args), nullptr, {}); }};
}

// For `name(value, 'text')`.
inline Function WithText(const std::function<Bound(BoundPtr, const std::string&)>& make) {
  return {2, 2, [=](Args args) -> Bound {
            TANDEM_ASSIGN_OR_RETURN(const std::string text, ConstantText(args[1]));
            return make(args[0], text);
          }};
}

}  // namespace tandem::acero_lite
