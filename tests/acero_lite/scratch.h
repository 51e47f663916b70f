// Places on disk for a test to write to.
#pragma once

#include <filesystem>
#include <string>

#include "gtest/gtest.h"

namespace tandem::test {

// Nothing is there yet.
inline std::string ScratchPath(const std::string& name) {
  const std::string path = testing::TempDir() + name;
  std::filesystem::remove_all(path);
  return path;
}

}  // namespace tandem::test
