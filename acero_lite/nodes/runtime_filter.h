// A predicate that a join or top-k learns while the plan runs, and hands back to a scan. It rules
// out only rows that cannot affect the result, so a scan may apply it late, in part or not at all.
//
// Threading: any thread may call anything.
#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "tandem/acero_lite/expr/bound_expr.h"

namespace tandem::acero_lite {

class RuntimeFilter {
 public:
  // Either may be null. Each mentions only column().
  struct Tests {
    BoundPtr for_bounds;  // Worth judging a row group's statistics by.
    BoundPtr for_rows;    // Worth evaluating on its rows.
  };

  explicit RuntimeFilter(BoundPtr column) : column_(std::move(column)) {}

  const BoundPtr& column() const { return column_; }

  void Publish(Tests tests) {
    const std::scoped_lock lock(mutex_);
    std::swap(tests_, tests);
  }

  Tests Latest() const {
    const std::scoped_lock lock(mutex_);
    return tests_;
  }

 private:
  const BoundPtr column_;
  mutable std::mutex mutex_;  // Guards tests_.
  Tests tests_;
};

using RuntimeFilterPtr = std::shared_ptr<RuntimeFilter>;

}  // namespace tandem::acero_lite
