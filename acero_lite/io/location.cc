#include "tandem/acero_lite/io/location.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "arrow/filesystem/localfs.h"
#include "arrow/filesystem/s3fs.h"
#include "arrow/io/interfaces.h"
#include "arrow/util/thread_pool.h"

namespace tandem::acero_lite {
namespace {

// Keeps Arrow's filesystems off Arrow's pools: what they would spawn runs on the calling I/O
// thread. The S3 client takes its number of connections from the capacity.
class CallerRuns final : public arrow::internal::Executor {
 public:
  static arrow::io::IOContext Context(int connections) {
    static auto* const kExecutor = new CallerRuns;
    capacity_ = connections;
    return arrow::io::IOContext(kExecutor);
  }

  int GetCapacity() override { return capacity_; }

 private:
  arrow::Status SpawnReal(arrow::internal::TaskHints /*hints*/,
                          arrow::internal::FnOnce<void()> task, arrow::StopToken /*stop*/,
                          StopCallback&& /*on_stop*/) override {
    std::move(task)();
    return arrow::Status::OK();
  }

  static inline thread_local int capacity_ = 1;  // Read while a filesystem is being made.
};

std::string FirstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

StatusOr<FileSystemPtr> MakeS3(std::string_view bucket, int connections) {
  static const arrow::Status kStarted = [] {
    arrow::Status started = arrow::fs::EnsureS3Initialized();
    std::atexit(ShutDownObjectStores);
    return started;
  }();
  TANDEM_RETURN_IF_ERROR(kStarted);
  arrow::fs::S3Options options = arrow::fs::S3Options::Defaults();
  options.background_writes = false;
  options.allow_delayed_open = true;  // A small file then takes one request.
  options.retry_strategy = arrow::fs::S3RetryStrategy::GetAwsDefaultRetryStrategy(3);
  options.request_timeout = 30;
  options.region = FirstVariable({"AWS_REGION", "AWS_DEFAULT_REGION"});
  const std::string url = FirstVariable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (url.find('@') != std::string::npos)
    return UsageError("AWS_ENDPOINT_URL must not hold credentials");
  std::string_view endpoint = url;
  if (absl::ConsumePrefix(&endpoint, "http://")) options.scheme = "http";
  options.endpoint_override = absl::StripSuffix(absl::StripPrefix(endpoint, "https://"), "/");
  if (url.empty() && options.region.empty()) {
    options.region = arrow::fs::ResolveS3BucketRegion(std::string(bucket)).ValueOr("");
  }
  return AsStatusOr(arrow::fs::S3FileSystem::Make(options, CallerRuns::Context(connections)));
}

}  // namespace

bool Location::on_local_disk() const { return filesystem->type_name() == "local"; }

StatusOr<Location> ResolveLocation(const std::string& uri, FileSystemPtr filesystem,
                                   int connections) {
  std::string_view path = uri;
  Location location{.filesystem = std::move(filesystem)};
  if (location.filesystem == nullptr && absl::ConsumePrefix(&path, "s3://")) {
    // A secret key may hold a slash, so look beyond the bucket. The error must not repeat it.
    const std::string_view bucket = path.substr(0, path.find('/'));
    if (bucket.empty() || bucket.find_first_of(":@") != std::string_view::npos) {
      return UsageError(
          "an S3 path is s3://bucket/key; give credentials through the usual AWS variables or "
          "files");
    }
    location.scheme = "s3://";
    TANDEM_ASSIGN_OR_RETURN(location.filesystem, MakeS3(bucket, connections));
  } else if (location.filesystem == nullptr) {
    absl::ConsumePrefix(&path, "file://");
    if (const std::size_t end = path.find("://"); end != std::string_view::npos) {
      return UsageError("'", path.substr(0, end),
                        "://' is not supported; use a local path or s3://");
    }
    location.filesystem = std::make_shared<arrow::fs::LocalFileSystem>(CallerRuns::Context(1));
  }
  if (path.empty() || path.find('\0') != std::string_view::npos)
    return UsageError("the path is empty, or holds a zero byte");
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  location.path = path;
  return location;
}

void ShutDownObjectStores() { ARROW_UNUSED(arrow::fs::EnsureS3Finalized()); }

bool IsTransient(const Status& failure) {
  // Arrow gives the AWS SDK's kind of error only in its message.
  constexpr std::array kMarks = {"AWS Error NETWORK_CONNECTION",
                                 "AWS Error SLOW_DOWN",
                                 "AWS Error THROTTLING",
                                 "AWS Error SERVICE_UNAVAILABLE",
                                 "AWS Error INTERNAL_FAILURE",
                                 "AWS Error REQUEST_TIMEOUT",
                                 "(HTTP status 5",
                                 "(HTTP status 429"};
  return absl::IsUnavailable(failure) || absl::IsDeadlineExceeded(failure) ||
         std::ranges::any_of(
             kMarks, [&](const char* mark) { return absl::StrContains(failure.message(), mark); });
}

}  // namespace tandem::acero_lite
