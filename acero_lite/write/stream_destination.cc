// Standard output, a pipe or a device: bytes go out as they come, and there is nothing to take
// back.

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "absl/strings/match.h"

#include "tandem/acero_lite/write/destination.h"

namespace tandem::acero_lite {
namespace {

constexpr std::string_view kClosedPipe = "the reader closed the pipe";

class StreamFile final : public OutputFile {
 public:
  StreamFile(int descriptor, WriteTarget target)
      : descriptor_(descriptor), target_(std::move(target)) {}

  ~StreamFile() override {
    if (descriptor_ != STDOUT_FILENO) close(descriptor_);
  }

  Status Append(std::span<const BufferPtr> buffers) override {
    for (const BufferPtr& buffer : buffers) {
      for (std::string_view rest(*buffer); !rest.empty();) {
        TANDEM_RETURN_IF_ERROR(target_.stop.status());
        constexpr int kPollMilliseconds = 50;
        pollfd writable{.fd = descriptor_, .events = POLLOUT};
        if (poll(&writable, 1, kPollMilliseconds) <= 0) continue;
        const ssize_t written = write(descriptor_, rest.data(), rest.size());
        if (written < 0 && errno != EINTR && errno != EAGAIN) return OutputError(errno);
        rest.remove_prefix(std::max<ssize_t>(written, 0));
      }
    }
    return absl::OkStatus();
  }

  Status Close() override { return absl::OkStatus(); }

 private:
  int descriptor_;
  WriteTarget target_;
};

class StreamDestination final : public Destination {
 public:
  explicit StreamDestination(WriteTarget target) : target_(std::move(target)) {}

  StatusOr<std::unique_ptr<OutputFile>> Create(const std::string& /*directory*/,
                                               std::int64_t /*number*/) override {
    const std::string& path = target_.location.path;
    const int descriptor = path == "-" ? STDOUT_FILENO : open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
      return absl::ErrnoToStatus(errno, absl::StrCat("cannot open ", target_.Display()));
    return std::make_unique<StreamFile>(descriptor, target_);
  }

  Status Commit(const arrow::Schema& /*keys*/, bool /*supersedes_top*/) override {
    return absl::OkStatus();
  }
  void CleanUp() override {}

 private:
  WriteTarget target_;
};

}  // namespace

StatusOr<std::unique_ptr<Destination>> OpenStreamDestination(const WriteTarget& target) {
  return std::make_unique<StreamDestination>(target);
}

Status OutputError(int error_number) {
  if (error_number == EPIPE) return absl::CancelledError(kClosedPipe);
  return absl::UnknownError(absl::ErrnoToStatus(error_number, "cannot write the result").message());
}

bool IsClosedPipe(const Status& status) {
  return absl::IsCancelled(status) && absl::StrContains(status.message(), kClosedPipe);
}

}  // namespace tandem::acero_lite
