#include <algorithm>

#include "tandem/acero_lite/compute/group_index.h"
#include "tandem/acero_lite/data/gather.h"
#include "tandem/acero_lite/write/parquet/encoded_chunk.h"

namespace tandem::acero_lite {

StatusOr<bool> RepeatsEnough(std::span<const Column> parts, Pool* pool) {
  constexpr std::int64_t kMostSampled = 2048;
  constexpr std::int64_t kShortestStride = 4;
  const TypePtr type = parts[0].type();
  if (!IsKeyType(*type)) return true;
  std::int64_t total = 0;
  for (const Column& part : parts) total += part.rows();
  const std::int64_t stride =
      total < kMostSampled ? 1 : std::max(total / kMostSampled, kShortestStride);

  GroupIndex index({&type, 1}, {.pool = pool, .max_array_bytes = 0});
  PodVector<std::uint32_t> ids(pool);
  std::int64_t next = 0;
  for (const Column& part : parts) {
    std::vector<std::int32_t> picks;
    for (; next < part.rows(); next += stride + next % 3)
      picks.push_back(static_cast<std::int32_t>(next));
    next -= part.rows();
    if (picks.empty()) continue;
    TANDEM_ASSIGN_OR_RETURN(const Column sample, Take(part, picks, pool));
    TANDEM_RETURN_IF_ERROR(index.Assign({&sample, 1}, sample.rows(), ids.Extend(sample.rows())));
  }
  // Drawing n from d values repeats about n * n / 2d of them. A dictionary pays if d is under a
  // quarter of the rows.
  const std::int64_t repeats = ids.size() - index.size();
  return 2 * repeats > ids.size() || repeats * total > 2 * ids.size() * ids.size();
}

}  // namespace tandem::acero_lite
