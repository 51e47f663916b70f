#include "tandem/acero_lite/plan/resequencer.h"

namespace tandem::acero_lite {
namespace {

// Room for each thread but the first to get through a typical row group.
std::int64_t BufferBytes(const QueryContext& context) {
  if (context.options().stress.spill) return 1;
  return std::min(context.memory_limit_bytes() / 8, 32 * kMiB * context.threads());
}

}  // namespace

Resequencer::Resequencer(ExecNode& node, absl::AnyInvocable<Status(Batch)> deliver, bool bounded)
    : node_(node),
      deliver_(std::move(deliver)),
      max_bytes_(bounded ? BufferBytes(node.context()) : std::numeric_limits<std::int64_t>::max()) {
}

Status Resequencer::Insert(Batch batch) {
  const std::int64_t bytes = batch.bytes();
  std::unique_lock lock(mutex_);
  if (!node_.input().ordered()) batch.position = {.unit = arrivals_++};
  const Key key(batch.position.unit, batch.position.part);
  buffer_.emplace(key, Buffered{std::move(batch), bytes});
  bytes_ += bytes;
  if (!std::exchange(delivering_, true)) {
    while (!buffer_.empty() && buffer_.begin()->first == due_) {
      Buffered next = std::move(buffer_.extract(buffer_.begin()).mapped());
      bytes_ -= next.bytes;
      due_ =
          next.batch.position.ends_unit ? Key(due_.first + 1, 0) : Key(due_.first, due_.second + 1);
      lock.unlock();
      // After a failure `delivering_` stays set, so that nothing more is delivered.
      if (next.batch.rows > 0) TANDEM_RETURN_IF_ERROR(deliver_(std::move(next.batch)));
      lock.lock();
      UpdateHold();
    }
    delivering_ = false;
  }
  UpdateHold();
  return absl::OkStatus();
}

void Resequencer::UpdateHold() {
  std::int64_t from = ExecNode::kNoUnit;
  if (bytes_ > (held_from_ == ExecNode::kNoUnit ? max_bytes_ : max_bytes_ / 2)) {
    // If the due batch is already here, it is delivery that lags, and nobody need hurry.
    from = buffer_.begin()->first == due_ ? 0 : due_.first + 1;
  }
  if (std::exchange(held_from_, from) != from) node_.HoldInputFrom(from);
}

}  // namespace tandem::acero_lite
