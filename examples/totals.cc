// Prints the ten cities with the largest sales. Usage: totals PATH

#include <iostream>

#include "arrow/table.h"

#include "tandem/acero_lite/planner/query.h"
#include "tandem/backends/default.h"

using namespace tandem::acero_lite;

int main(int argc, char** argv) {
  const char* path = argc > 1 ? argv[1] : "sales/";
  tandem::Runtime& runtime = tandem::DefaultRuntime();
  const Declaration totals = Declaration::Scan(path)
                                 .Where(Col("amount") > 0)
                                 .Aggregate({{Sum(Col("amount")), "total"}}, {Col("city")})
                                 .OrderBy({Descending(Col("total"))})
                                 .Limit(10);
  const absl::StatusOr<TablePtr> table = runtime.Wait(ToTable(runtime, totals));
  std::cout << (table.ok() ? (*table)->ToString() : table.status().ToString()) << '\n';
  return table.ok() ? 0 : 1;
}
