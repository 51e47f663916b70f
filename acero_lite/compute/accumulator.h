// The running state of one aggregate for every group.
//
// A state can be written out as ordinary columns and merged back in. Those columns are how workers
// combine their results, what spills, and what the planner computes the final values from.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tandem/acero_lite/data/keys.h"

namespace tandem::acero_lite {

struct AggregateSpec {
  enum class Kind {
    kCount,    // Of rows, or of one input's values. State: BIGINT.
    kSum,      // Of a BIGINT, DOUBLE or DECIMAL. State: DOUBLE, or a DECIMAL of 38 digits.
    kBestRow,  // The row that sorts first by `order`, which covers the leading inputs. State: that
               // row.
    kMoments,  // Of a DOUBLE. State: count, mean and sum of squared deviations.
    kQuantiles,  // Of a DOUBLE. State: a sketch, for QuantileOfSketch.
  };

  std::vector<TypePtr> StateTypes() const;

  Kind kind;
  std::vector<int> inputs;  // Columns of the input batch.
  std::vector<TypePtr> input_types;
  std::vector<KeyOrder> order;
};

// Which group each row of a batch belongs to.
struct Grouping {
  const std::uint32_t* ids;  // May be null if there is one group, or no row.
  std::int64_t rows;
  std::int64_t groups;  // So far. Every new one has a row in this batch.

  std::uint32_t operator[](std::int64_t row) const { return ids == nullptr ? 0 : ids[row]; }
};

class Accumulator {
 public:
  virtual ~Accumulator() = default;

  virtual Status Add(std::span<const Column> inputs, const Grouping& grouping) = 0;
  virtual Status Merge(std::span<const Column> states, const Grouping& grouping) {
    return Add(states, grouping);
  }

  // The states of `count` groups from `first`. One that has had no rows is empty.
  virtual StatusOr<std::vector<Column>> Export(std::int64_t first, std::int64_t count) = 0;

  virtual std::int64_t bytes() const = 0;
};

std::unique_ptr<Accumulator> MakeAccumulator(const AggregateSpec& spec, Pool* pool);
std::unique_ptr<Accumulator> MakeBestRowAccumulator(const AggregateSpec& spec, Pool* pool);
std::unique_ptr<Accumulator> MakeQuantileAccumulator(Pool* pool);

// `bytes` is a kQuantiles state that is not null.
double QuantileOfSketch(std::string_view bytes, double fraction);

}  // namespace tandem::acero_lite
