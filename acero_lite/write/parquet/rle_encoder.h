// Writes Parquet's hybrid of repeated and bit-packed runs, for dictionary codes and levels.
#pragma once

#include <cstdint>
#include <span>

#include "tandem/acero_lite/data/pod_vector.h"

namespace tandem::acero_lite {

// `width` is the bits per value, from 1 to 32.
void AppendRuns(std::span<const std::uint32_t> values, int width, PodVector<std::uint8_t>& out);
void AppendRepeatedRun(std::uint32_t value, std::int64_t count, int width,
                       PodVector<std::uint8_t>& out);

}  // namespace tandem::acero_lite
