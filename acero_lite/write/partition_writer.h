// Writes one partition's files: a throttle of size one takes its groups in order, and a task group
// closes the last file.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tandem/acero_lite/write/write_job.h"
#include "tandem/scheduler/task_group.h"
#include "tandem/scheduler/throttle.h"

namespace tandem::acero_lite {

class PartitionWriter {
 public:
  // `open_files` counts across partitions. This must outlive the tasks that it adds to `scheduler`.
  PartitionWriter(QueryContext& context, AsyncTaskScheduler& scheduler, WriteJob& job,
                  std::string directory, Counter& open_files);

  // Queues a group that is still being encoded. The result says when it has been written. Calls to
  // these two must not overlap.
  Future<> Write(Future<EncodedGroup> group, std::int64_t rows);

  // The result says when the last file is closed, or the job has aborted. With `even_if_empty`,
  // there is always one.
  Future<> End(bool even_if_empty);

 private:
  struct File {
    explicit File(Pool* pool) : out(pool) {}

    ByteList out;
    std::unique_ptr<FileAssembler> assembler;
    std::unique_ptr<OutputFile> output;  // Made by the first write.
    std::int64_t rows = 0;
  };

  Future<> WriteGroup(Future<EncodedGroup> encoding, std::int64_t rows);
  Status StartFile();
  Future<> Drain(bool close);
  Future<> CloseLastFile();
  void AnnounceClosed();

  QueryContext& context_;
  WriteJob& job_;
  const std::string directory_;
  Counter& open_files_;
  std::optional<File> file_;
  std::int64_t files_ = 0;
  bool even_if_empty_ = false;
  Promise<> closed_;
  std::atomic_flag announced_;
  StopCallback on_abort_;
  AsyncTaskGroup writes_;
  std::shared_ptr<ThrottledAsyncTaskScheduler> in_turn_;
};

}  // namespace tandem::acero_lite
