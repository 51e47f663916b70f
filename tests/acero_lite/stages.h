// One stage of each kind, all of which leave a set of distinct numbers as it was.
#pragma once

#include "tandem/acero_lite/planner/declaration.h"

namespace tandem::test {

inline constexpr int kStageKinds = 8;

inline acero_lite::Declaration Stage(int which, const acero_lite::Declaration& input) {
  using acero_lite::Col;
  const acero_lite::Declaration grouped =
      input.Aggregate({{acero_lite::Count(), "rows"}}, {Col("n")}).Select({Col("n")});
  switch (which) {
    case 0:
      return input.Where(Col("n") >= 0);
    case 1:
      return input.OrderBy({Col("n")});
    case 2:
      return grouped;
    case 3:
      return input.JoinUsing(input, {"n"});
    case 4:
      return input.Distinct();
    case 5:
      return input.Where(Col("n") % 2 == 0).UnionAll(input.Where(Col("n") % 2 == 1));
    case 6:
      return input.MapBatches([](acero_lite::RecordBatchPtr batch) { return batch; });
    default:
      return grouped.JoinUsing(grouped, {"n"});  // Which runs once, for both sides.
  }
}

}  // namespace tandem::test
