// A dataset of numbers on the local disk, behind a hook that may fail a read or shorten it.
#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "arrow/filesystem/localfs.h"
#include "arrow/io/interfaces.h"
#include "arrow/io/slow.h"
#include "tests/acero_lite/numbers.h"
#include "tests/acero_lite/scratch.h"

#include "tandem/backends/sim.h"
#include "tandem/tests/support/status_matchers.h"

namespace tandem::test {

inline constexpr std::int64_t kFiles = 40;
inline constexpr std::int64_t kRowsPerFile = 50;

inline const std::string& NumberFiles() {
  static const std::string kPath = [] {
    const std::unique_ptr<Runtime> runtime = MakeSimRuntime(0);
    const acero_lite::WriteOptions files{.uri = ScratchPath("numbers"),
                                         .max_rows_per_file = kRowsPerFile};
    EXPECT_OK(runtime->Wait(Write(*runtime, NumberTable(kFiles * kRowsPerFile), files)));
    return files.uri;
  }();
  return kPath;
}

class HookedFileSystem : public arrow::fs::LocalFileSystem {
 public:
  using Hook = std::function<arrow::Status(const std::string& path, std::int64_t& bytes)>;

  static acero_lite::Declaration Scan(Hook hook, const std::string& glob = "") {
    const auto filesystem = std::make_shared<HookedFileSystem>();
    filesystem->hook_ = std::move(hook);
    return acero_lite::Declaration::Scan({.uri = NumberFiles() + glob, .filesystem = filesystem});
  }

  // Across all of these filesystems.
  static inline std::atomic<int> open_files = 0;

  using LocalFileSystem::OpenInputFile;
  arrow::Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenInputFile(
      const std::string& path) override {
    ARROW_ASSIGN_OR_RAISE(auto file, LocalFileSystem::OpenInputFile(path));
    return std::make_shared<File>(std::move(file), std::bind_front(hook_, path));
  }

 private:
  class File : public arrow::io::SlowRandomAccessFile {
   public:
    File(std::shared_ptr<RandomAccessFile> file, std::function<arrow::Status(std::int64_t&)> hook)
        : SlowRandomAccessFile(std::move(file), 0.0), hook_(std::move(hook)) {
      ++open_files;
    }
    ~File() override { --open_files; }

    using SlowRandomAccessFile::ReadAt;
    arrow::Result<std::int64_t> ReadAt(std::int64_t offset, std::int64_t bytes, bool allow_short,
                                       void* out) override {
      ARROW_RETURN_NOT_OK(hook_(bytes));
      return stream_->ReadAt(offset, bytes, allow_short, out);
    }
    arrow::Result<std::int64_t> ReadAt(std::int64_t offset, std::int64_t bytes,
                                       void* out) override {
      return ReadAt(offset, bytes, true, out);
    }

   private:
    std::function<arrow::Status(std::int64_t&)> hook_;
  };

  Hook hook_;
};

}  // namespace tandem::test
