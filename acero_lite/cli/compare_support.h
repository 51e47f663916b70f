// What `tandem compare` needs beside timing: something to run, and a check that results agree.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tandem/acero_lite/planner/query.h"

namespace tandem::acero_lite::cli {

// Writes a dataset of made-up sales into `directory`, and returns a pipeline over it.
StatusOr<std::string> WriteSample(Runtime& runtime, const std::string& directory,
                                  const StopToken& stop);

// Sums a result up in a way that does not depend on the order of its rows, nor on how a backend
// happened to round its floating-point sums.
class ResultDigest {
 public:
  Status Add(const arrow::RecordBatch& batch);
  bool AgreesWith(const ResultDigest& other) const;

 private:
  struct FloatSum {
    long double weighted = 0;
    long double magnitude = 0;
  };

  std::int64_t rows_ = 0;
  std::uint64_t hash_ = 0;
  std::vector<FloatSum> floats_;  // By column.
};

}  // namespace tandem::acero_lite::cli
