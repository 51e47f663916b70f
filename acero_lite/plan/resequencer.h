// Hands a node its input one batch at a time: in order if the input has one, else as it came.
//
// Batches that come early are buffered. When the buffer is full, the input is paused except for the
// unit that is due next.
//
// Threading: any thread may call Insert. `deliver` runs on an inserting thread, with no lock held.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "absl/functional/any_invocable.h"

#include "tandem/acero_lite/plan/exec_node.h"

namespace tandem::acero_lite {

class Resequencer {
 public:
  // `bounded` is false for a node that keeps all its input anyway.
  Resequencer(ExecNode& node, absl::AnyInvocable<Status(Batch)> deliver, bool bounded = true);

  // A batch that this returns without delivering is delivered before some other Insert returns.
  Status Insert(Batch batch);

 private:
  struct Buffered {
    Batch batch;
    std::int64_t bytes;
  };
  using Key = std::pair<std::int64_t, std::int32_t>;  // Unit and part.

  void UpdateHold();

  ExecNode& node_;
  absl::AnyInvocable<Status(Batch)> deliver_;
  const std::int64_t max_bytes_;

  std::mutex mutex_;  // Guards all below.
  std::map<Key, Buffered> buffer_;
  std::int64_t bytes_ = 0;
  Key due_;
  std::int64_t arrivals_ = 0;
  bool delivering_ = false;
  std::int64_t held_from_ = ExecNode::kNoUnit;
};

}  // namespace tandem::acero_lite
