// The nodes that must see all of an input before they emit. Each spills when the budget refuses it.
#pragma once

#include <cstdint>
#include <vector>

#include "tandem/acero_lite/compute/group_table.h"
#include "tandem/acero_lite/compute/sorter.h"
#include "tandem/acero_lite/nodes/runtime_filter.h"
#include "tandem/acero_lite/plan/exec_plan.h"

namespace tandem::acero_lite {

inline constexpr std::int64_t kBreakerFloorBytes = 2 * kMiB;

// Emits the keys and the aggregates' states, from which a projection computes their results.
ExecNode* AddAggregateNode(ExecPlan& plan, NodeTraits traits, GroupSpec spec);

// Stable, if its input is ordered.
ExecNode* AddSortNode(ExecPlan& plan, NodeTraits traits, SortKeys keys);

// The first `count` rows in order, holding little more than those. It is stable only as far as the
// keys make it. As it learns what the first key must beat, it tells `cutoff`, if that is not null.
ExecNode* AddTopKNode(ExecPlan& plan, NodeTraits traits, SortKeys keys, std::int64_t count,
                      RuntimeFilterPtr cutoff);

struct JoinSpec {
  // Which of one side's rows are emitted by themselves, with nulls for the other side.
  enum class Alone { kNone, kUnmatched, kMatched };

  struct Side {
    Layout layout;  // Starts with the keys, whose types are the same on both sides.
    Alone alone = Alone::kNone;
  };

  // Two values of one type with WordBytes, one from each side.
  struct Bound {
    BoundPtr build;
    BoundPtr probe;
  };

  Side probe;
  Side build;
  std::size_t key_count = 0;
  bool emits_pairs = true;
  BoundPtr condition;  // Beside the keys' equality. May be null.
  // With no keys, what the condition implies: start.build <= start.probe, end.build >= end.probe.
  std::optional<Bound> start;
  std::optional<Bound> end;
  std::vector<ColumnId> outputs;
  RuntimeFilterPtr probe_filter;    // Told of the build side's first key. May be null.
  bool build_is_selective = false;  // So that testing each probe row against it is likely to pay.
};

// Its inputs are the probe side, which streams, and then the build side.
ExecNode* AddJoinNode(ExecPlan& plan, NodeTraits traits, JoinSpec spec);

}  // namespace tandem::acero_lite
