// Where a write's files go, and how they become visible: all at the end, or not at all.
//
// Threading: every call blocks, and so runs on the I/O executor. Different files may be written in
//            parallel.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tandem/acero_lite/io/listing.h"
#include "tandem/acero_lite/write/write_options.h"

namespace tandem::acero_lite {

class OutputFile {
 public:
  virtual ~OutputFile() = default;
  virtual Status Append(std::span<const BufferPtr> bytes) = 0;

  // The file is durable, though not yet visible.
  virtual Status Close() = 0;
};

// What a write's options come to.
struct WriteTarget {
  enum class Shape { kStream, kFile, kDirectory };

  Location location;
  Shape shape;
  Format format;
  WriteMode mode;
  std::string extension;  // Of the files in a directory, such as ".csv.gz".
  StopToken stop;

  std::string Display() const { return absl::StrCat("'", location.Display(location.path), "'"); }
};

class Destination {
 public:
  virtual ~Destination() = default;

  // `directory` is a partition's, or empty. `number` counts its files from zero.
  virtual StatusOr<std::unique_ptr<OutputFile>> Create(const std::string& directory,
                                                       std::int64_t number) = 0;

  // `keys` are the partition keys. Fails if they are not those of the data that the mode keeps.
  // With `supersedes_top`, the old files outside any partition hold only a schema, and go.
  virtual Status Commit(const arrow::Schema& keys, bool supersedes_top) = 0;

  // Removes whatever has not been published. Called last, after success too.
  virtual void CleanUp() = 0;

  // Whether an open file holds so much memory that only a few should stay open.
  virtual bool buffers_files() const { return false; }
};

// Each checks the mode against what is there, and clears away what a killed write left.
StatusOr<std::unique_ptr<Destination>> OpenStreamDestination(const WriteTarget& target);
StatusOr<std::unique_ptr<Destination>> OpenLocalDestination(const WriteTarget& target);
StatusOr<std::unique_ptr<Destination>> OpenStoreDestination(const WriteTarget& target);

// For a failed write to a stream.
Status OutputError(int error_number);

// Whether a reader closed the pipe, which is its way of saying that it has had enough.
bool IsClosedPipe(const Status& status);

// What is in the destination's directory. Paths are relative to it.
struct ExistingDataset {
  std::vector<std::string> files;
  std::string manifest;  // Its text, if it has one.

  // Fails unless the target's mode allows writing here. Without `keys`, those are left unchecked.
  Status Check(const WriteTarget& target, const arrow::Schema* keys) const;
  bool has_data() const;
};

// Whether the file at `path` gives way to a write that has files in the directories `written`.
bool IsReplaced(WriteMode mode, std::string_view path, std::span<const std::string> written,
                bool supersedes_top);

// A name that no other write will use, and that sorts after those of earlier ones.
std::string NewWriteToken();

Status ExistsError(const WriteTarget& target);

}  // namespace tandem::acero_lite
