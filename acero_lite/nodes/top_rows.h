// What statistics prove about the first rows in one key's order, so that a scan below a top-k can
// skip row groups before the top-k has seen a row.
#pragma once

#include <cstdint>
#include <optional>

#include "tandem/acero_lite/data/keys.h"
#include "tandem/acero_lite/expr/bound_expr.h"

namespace tandem::acero_lite {

struct TopRows {
  ColumnId key;
  KeyOrder order;
  std::int64_t count;
};

class TopRowsBound {
 public:
  explicit TopRowsBound(const TopRows& top) : top_(top) {}

  // From rows that will all reach the top-k. If they are enough, their worst value is a bound.
  void Learn(const ColumnFacts& facts, std::int64_t rows) {
    const std::optional<Ordinal>& worst = top_.order.descending ? facts.min : facts.max;
    // Statistics say nothing of NaN, which has its place in the order too.
    if (rows < top_.count || facts.may_be_null || !worst || std::holds_alternative<double>(*worst))
      return;
    if (!bound_ || Precedes(*worst, *bound_)) bound_ = worst;
  }

  bool RulesOut(const ColumnFacts& facts) const {
    const std::optional<Ordinal>& best = top_.order.descending ? facts.max : facts.min;
    return bound_ && best && Precedes(*bound_, *best) &&
           !(facts.may_be_null && top_.order.nulls_first);
  }

 private:
  bool Precedes(const Ordinal& a, const Ordinal& b) const {
    return top_.order.descending ? a > b : a < b;
  }

  TopRows top_;
  std::optional<Ordinal> bound_;
};

}  // namespace tandem::acero_lite
