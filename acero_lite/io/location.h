// A path, and the filesystem that it is on.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "arrow/filesystem/type_fwd.h"

#include "tandem/acero_lite/plan/query_context.h"
#include "tandem/core/combinators.h"

namespace tandem::acero_lite {

using FileSystemPtr = std::shared_ptr<arrow::fs::FileSystem>;

struct Location {
  FileSystemPtr filesystem;
  std::string path;    // As the filesystem spells it, with no slash at the end.
  std::string scheme;  // "s3://", or empty.

  bool on_local_disk() const;

  // How users spell a path on the same filesystem.
  std::string Display(std::string_view other_path) const {
    return absl::StrCat(scheme, other_path);
  }
};

// For a local path or an s3:// URI, or for a path on `filesystem` if one is given. Blocks.
StatusOr<Location> ResolveLocation(const std::string& uri, FileSystemPtr filesystem,
                                   int connections);

inline bool IsObjectStoreUri(std::string_view uri) { return uri.starts_with("s3://"); }

// The I/O threads that keep an object store busy: each holds one request.
inline constexpr int kObjectStoreIoThreads = 64;

// Shuts the AWS SDK down, if it was started. It is also done at exit.
void ShutDownObjectStores();

// Whether trying again may help: a throttled or dropped request, or a server's own error.
bool IsTransient(const Status& failure);

// Like QueryContext::RunIo, and retries transient failures with backoff.
template <class Fn>
auto RunIoWithRetries(QueryContext& context, TraceName name, Fn fn) {
  const RetryOptions options{
      .max_attempts = 5, .is_transient = IsTransient, .stop = context.stop_token()};
  return context.Track(Retry(context.cpu(), options, [&context, name, fn = std::move(fn)] {
    return context.io().Submit(fn, {.name = name, .stop = context.stop_token()});
  }));
}

}  // namespace tandem::acero_lite
