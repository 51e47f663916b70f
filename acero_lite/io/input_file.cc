#include "tandem/acero_lite/io/input_file.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "arrow/filesystem/filesystem.h"

namespace tandem::acero_lite {
namespace {

// Small enough to be parsed while still in cache, unless requests are slow.
constexpr std::int64_t kBlockBytes = kMiB;
constexpr std::int64_t kSlowBlockBytes = 4 * kMiB;
constexpr std::size_t kBlocksAhead = 4;

// Enough of a file's end to hold most footers.
constexpr std::int64_t kTailBytes = 8 * kKiB;
constexpr std::int64_t kSlowTailBytes = 64 * kKiB;

}  // namespace

class InputFile::BlockStream final : public ByteStream {
 public:
  BlockStream(InputFilePtr file, std::size_t max_ahead)
      : file_(std::move(file)), max_ahead_(max_ahead) {}

  Future<BufferPtr> Next() override {
    // A file may be opened long before its turn, so it reads ahead only once it is being consumed.
    const std::size_t wanted = offset_ == 0 ? 1 : max_ahead_;
    const std::int64_t block =
        file_->slow_requests_ && max_ahead_ > 1 && offset_ > 0 ? kSlowBlockBytes : kBlockBytes;
    while (ahead_.size() < wanted && offset_ < file_->size()) {
      const std::int64_t length = std::min(block, file_->size() - offset_);
      ahead_.push_back(file_->Read({std::exchange(offset_, offset_ + length), length}));
    }
    if (ahead_.empty()) return BufferPtr();
    Future<BufferPtr> next = std::move(ahead_.front());
    ahead_.pop_front();
    return next;
  }

 private:
  InputFilePtr file_;
  std::size_t max_ahead_;
  std::int64_t offset_ = 0;
  std::deque<Future<BufferPtr>> ahead_;
};

class InputFile::PipeStream final : public ByteStream {
 public:
  PipeStream(InputFilePtr file, Pass pass) : file_(std::move(file)), pass_(pass) {}

  Future<BufferPtr> Next() override {
    std::vector<BufferPtr>& peeked = file_->peeked_;
    if (next_ < peeked.size())
      co_return pass_ == Pass::kLast ? std::move(peeked[next_++]) : peeked[next_++];
    TANDEM_CO_ASSIGN_OR_RETURN(BufferPtr block, co_await file_->context_.RunIo("read", [this] {
      return file_->ReadPipeNow();
    }));
    if (pass_ == Pass::kPeek) {
      peeked.push_back(block);
      ++next_;
    }
    co_return block;
  }

 private:
  InputFilePtr file_;
  Pass pass_;
  std::size_t next_ = 0;
};

InputFile::InputFile(QueryContext& context, const Location& location, FileEntry entry)
    : context_(context),
      filesystem_(location.filesystem),
      entry_(std::move(entry)),
      local_(location.on_local_disk()),
      slow_requests_(!local_ || context.options().read_latency > Duration::zero()) {}

InputFile::~InputFile() {
  if (pipe_ > STDIN_FILENO) close(pipe_);
}

std::unique_ptr<ByteStream> InputFile::Stream(Pass pass) {
  if (is_pipe()) return std::make_unique<PipeStream>(shared_from_this(), pass);
  const bool roomy = pass == Pass::kLast && context_.memory_limit_bytes() >= 64 * kMiB;
  return std::make_unique<BlockStream>(shared_from_this(), roomy ? kBlocksAhead : 1);
}

ReadRange InputFile::tail() const {
  const std::int64_t length = std::min(size(), slow_requests_ ? kSlowTailBytes : kTailBytes);
  return {size() - length, length};
}

Future<> InputFile::PrefetchTails(QueryContext& context, std::vector<InputFilePtr> files) {
  return context.RunIo("read", [files = std::move(files)] {
    for (const InputFilePtr& file : files) {
      file->prefetched_tail_ = file->ReadRangeNow(file->tail()).value_or(nullptr);
      file->file_.reset();  // So that descriptors do not pile up.
    }
  });
}

Status InputFile::CheckRange(ReadRange range) const {
  if (is_pipe()) return DataError("this format needs a file that can seek, not a pipe");
  if (range.offset < 0 || range.length < 0 || range.length > size() - range.offset) {
    return DataError("the file is truncated or corrupt: its metadata points past its end");
  }
  return absl::OkStatus();
}

Future<BufferPtr> InputFile::Read(ReadRange range) {
  TANDEM_RETURN_IF_ERROR(CheckRange(range));
  if (prefetched_tail_ != nullptr && range == tail()) return std::move(prefetched_tail_);
  return RunIoWithRetries(context_, "read",
                          [self = shared_from_this(), range] { return self->ReadRangeNow(range); });
}

StatusOr<std::shared_ptr<arrow::io::RandomAccessFile>> InputFile::Open() {
  const std::scoped_lock lock(mutex_);
  if (file_ != nullptr) return file_;
  arrow::fs::FileInfo info(entry_.path, arrow::fs::FileType::File);
  info.set_size(entry_.size);  // Saves an object store a request.
  TANDEM_ASSIGN_OR_RETURN(auto file, filesystem_->OpenInputFile(info));
  if (local_) {
    TANDEM_ASSIGN_OR_RETURN(info, filesystem_->GetFileInfo(entry_.path));
    if (info.size() != entry_.size ||
        info.mtime().time_since_epoch().count() != entry_.modified_nanos) {
      return absl::AbortedError("the file changed while the query was running");
    }
  }
  return file_ = std::move(file);
}

StatusOr<BufferPtr> InputFile::ReadRangeNow(ReadRange range) {
  context_.read_timer().Begin();
  const absl::Cleanup stop_timer = [this] { context_.read_timer().End(); };
  TANDEM_ASSIGN_OR_RETURN(const auto file, Open());
  PodVector<std::uint8_t> bytes(context_.pool(), range.length);
  for (std::int64_t done = 0; done < range.length;) {
    std::this_thread::sleep_for(context_.options().read_latency);
    ++context_.stats().read_requests;
    TANDEM_ASSIGN_OR_RETURN(const std::int64_t count,
                            file->ReadAt(range.offset + done, range.length - done,
                                         /*allow_short_read=*/true, bytes.data() + done));
    if (count == 0)
      return DataError("the file is truncated: it ends at byte ", range.offset + done, " of ",
                       size());
    context_.stats().bytes_read += count;
    done += count;
  }
  return std::move(bytes).Finish();
}

// Fills a block, but hands over what it has when the writer goes quiet.
StatusOr<BufferPtr> InputFile::ReadPipeNow() {
  constexpr int kPollMilliseconds = 50;
  if (pipe_ < 0)
    pipe_ = entry_.path == "-" ? STDIN_FILENO
                               : open(entry_.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (pipe_ < 0) return absl::ErrnoToStatus(errno, "cannot open");
  PodVector<std::uint8_t> bytes(context_.pool(), kBlockBytes);
  std::int64_t size = 0;
  while (size < kBlockBytes && !abandoned_) {
    TANDEM_RETURN_IF_ERROR(context_.stop_token().status());
    pollfd readable{.fd = pipe_, .events = POLLIN};
    if (poll(&readable, 1, kPollMilliseconds) <= 0) {
      if (size > 0) break;
      continue;
    }
    const ssize_t count = read(pipe_, bytes.data() + size, kBlockBytes - size);
    if (count == 0) break;
    if (count < 0 && errno != EINTR && errno != EAGAIN)
      return absl::ErrnoToStatus(errno, "cannot read");
    size += std::max<ssize_t>(count, 0);
  }
  if (abandoned_) return absl::CancelledError("no more input is wanted");
  ++context_.stats().read_requests;
  context_.stats().bytes_read += size;
  bytes.resize(size);
  return size == 0 ? nullptr : std::move(bytes).Finish();
}

}  // namespace tandem::acero_lite
