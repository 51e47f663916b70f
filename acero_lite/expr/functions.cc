// The names that expressions can call: SQL's first, then whatever else Arrow has.

#include <algorithm>

#include "arrow/compute/api_scalar.h"
#include "arrow/compute/function.h"
#include "arrow/compute/registry.h"

#include "tandem/acero_lite/expr/function_table.h"
#include "tandem/acero_lite/expr/scope.h"
#include "tandem/acero_lite/expr/type_names.h"

namespace tandem::acero_lite {
namespace {

namespace cp = arrow::compute;
using arrow::Type;
Function Binary(Arithmetic op) {
  return {2, 2, [=](Args args) { return MakeArithmetic(op, args[0], args[1]); }};
}

Function Binary(Comparison op) {
  return {2, 2, [=](Args args) { return MakeComparison(op, args[0], args[1]); }};
}

Bound Least(Args args) {
  TANDEM_RETURN_IF_ERROR(Unify(args));
  return MakeKernelCall("min_element_wise", std::move(args), nullptr, {});
}

Bound Greatest(Args args) {
  TANDEM_RETURN_IF_ERROR(Unify(args));
  Args branches;
  // Arrow passes over NaN, which here comes after every number.
  for (const BoundPtr& arg : IsFloating(*args[0]->type()) ? args : Args()) {
    TANDEM_ASSIGN_OR_RETURN(branches.emplace_back(), MakeKernelCall("is_nan", {arg}, nullptr, {}));
    branches.push_back(arg);
  }
  TANDEM_ASSIGN_OR_RETURN(branches.emplace_back(),
                          MakeKernelCall("max_element_wise", std::move(args), nullptr, {}));
  return branches.size() == 1 ? branches[0] : MakeCase(std::move(branches));
}

Bound Between(Args args) {
  TANDEM_ASSIGN_OR_RETURN(BoundPtr above,
                          MakeComparison(Comparison::kGreaterOrEqual, args[0], args[1]));
  TANDEM_ASSIGN_OR_RETURN(BoundPtr below,
                          MakeComparison(Comparison::kLessOrEqual, args[0], args[2]));
  return MakeAnd({std::move(above), std::move(below)});
}

Bound NullIf(Args args) {
  TANDEM_ASSIGN_OR_RETURN(BoundPtr equal, MakeComparison(Comparison::kEqual, args[0], args[1]));
  TANDEM_ASSIGN_OR_RETURN(BoundPtr null, MakeNull(arrow::null()));
  return MakeCase({std::move(equal), std::move(null), args[0]});
}

FunctionTable MakeFunctions() {
  FunctionTable functions = {
      {"+", Binary(Arithmetic::kAdd)},
      {"-", Binary(Arithmetic::kSubtract)},
      {"*", Binary(Arithmetic::kMultiply)},
      {"/", Binary(Arithmetic::kDivide)},
      {"//", Binary(Arithmetic::kQuotient)},
      {"%", Binary(Arithmetic::kRemainder)},
      {"=", Binary(Comparison::kEqual)},
      {"!=", Binary(Comparison::kNotEqual)},
      {"<", Binary(Comparison::kLess)},
      {"<=", Binary(Comparison::kLessOrEqual)},
      {">", Binary(Comparison::kGreater)},
      {">=", Binary(Comparison::kGreaterOrEqual)},
      {"and", {1, Function::kAny, MakeAnd}},
      {"or", {1, Function::kAny, MakeOr}},
      {"not", {1, 1, [](Args args) { return MakeNot(args[0]); }}},
      {"is_null", {1, 1, [](Args args) { return MakeIsNull(args[0]); }}},
      {"in", {2, Function::kAny, MakeIn}},
      {"between", {3, 3, Between}},
      {"case", {2, Function::kAny, MakeCase}},
      {"if", {3, 3, MakeCase}},
      {"coalesce", {1, Function::kAny, MakeCoalesce}},
      {"nullif", {2, 2, NullIf}},
      {"greatest", {1, Function::kAny, Greatest}},
      {"least", {1, Function::kAny, Least}},
      {"struct_field", WithText(MakeFieldAccess)},
  };
  functions.merge(NumberFunctions());
  functions.merge(TextFunctions());
  functions.merge(TimeFunctions());
  for (const auto& [alias, name] : std::initializer_list<std::pair<const char*, const char*>>{
           {"mod", "%"},
           {"div", "//"},
           {"pow", "power"},
           {"ceiling", "ceil"},
           {"ifnull", "coalesce"},
           {"substr", "substring"},
           {"char_length", "length"},
           {"date_part", "extract"},
           {"datediff", "date_diff"},
           {"instr", "strpos"},
           {"contains", "match_substring"},
           {"regexp_matches", "match_substring_regex"},
           {"match_like", "like"},
           {"replace_substring", "replace"},
           {"utf8_trim", "trim"},
           {"utf8_ltrim", "ltrim"},
           {"utf8_rtrim", "rtrim"}}) {
    functions.emplace(alias, functions.at(name));
  }
  return functions;
}

const FunctionTable& Functions() {
  static const auto* const kFunctions = new FunctionTable(MakeFunctions());
  return *kFunctions;
}

bool IsArrowFunction(const std::string& name) {
  const auto function = cp::GetFunctionRegistry()->GetFunction(name);
  return function.ok() && (*function)->kind() == cp::Function::SCALAR;
}

}  // namespace

Bound MakeFieldAccess(BoundPtr value, std::string_view field) {
  if (value->type()->id() != Type::STRUCT)
    return UsageError(TypeName(*value->type()), " has no fields");
  std::vector<std::string> names;
  for (const FieldPtr& child : value->type()->fields()) names.push_back(child->name());
  TANDEM_ASSIGN_OR_RETURN(const int index, FindName("field", field, names));
  return MakeKernelCall("struct_field", {std::move(value)},
                        std::make_shared<cp::StructFieldOptions>(std::vector{index}), {});
}

Bound MakeFunctionCall(const std::string& name, Args args) {
  const auto found = Functions().find(name);
  if (found == Functions().end()) {
    // Where Arrow has a version that wraps around and one that reports it, take the second.
    return MakeKernelCall(IsArrowFunction(name + "_checked") ? name + "_checked" : name,
                          std::move(args));
  }
  const Function& function = found->second;
  if (args.size() < function.min_args)
    return UsageError("it takes at least ", function.min_args, " argument(s)");
  if (args.size() > function.max_args)
    return UsageError("it takes at most ", function.max_args, " argument(s)");
  return function.make(std::move(args));
}

bool IsScalarFunction(const std::string& name) {
  return Functions().contains(name) || IsArrowFunction(name);
}

std::vector<std::string> ScalarFunctionNames() {
  std::vector<std::string> names;
  for (const auto& [name, function] : Functions()) names.push_back(name);
  std::ranges::copy_if(cp::GetFunctionRegistry()->GetFunctionNames(), std::back_inserter(names),
                       IsArrowFunction);
  return names;
}

}  // namespace tandem::acero_lite
