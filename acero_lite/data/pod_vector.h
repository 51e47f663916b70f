// A vector of plain values in an Arrow memory pool, which can become a buffer without a copy.
//
// New elements are not initialised unless a fill is given. kSlackBytes past the end may always be
// read and written, so copies can round their length up. Throws std::bad_alloc, which the task
// boundary turns into a status.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "arrow/buffer.h"
#include "arrow/memory_pool.h"

namespace tandem::acero_lite {

using Pool = arrow::MemoryPool;
using BufferPtr = std::shared_ptr<arrow::Buffer>;

inline constexpr std::int64_t kKiB = 1024;
inline constexpr std::int64_t kMiB = 1024 * kKiB;
inline constexpr std::int64_t kSlackBytes = 64;

// How many rows ahead a random access is announced to the cache.
inline constexpr std::int64_t kPrefetchRows = 20;

// Copies into a PodVector that is being filled from the front. Where `readable` bytes allow, a
// short copy is rounded up to a fixed length, which needs no call and no branches.
inline void CopyBytes(void* to, const void* from, std::int64_t length, std::int64_t readable) {
  constexpr std::int64_t kShortBytes = 48;
  if (length <= kShortBytes && readable >= kShortBytes) {
    std::memcpy(to, from, kShortBytes);
  } else {
    std::memcpy(to, from, length);
  }
}

template <class T>
class PodVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit PodVector(Pool* pool, std::int64_t size = 0) : pool_(pool) { resize(size); }
  PodVector(Pool* pool, std::int64_t size, T fill) : pool_(pool) { resize(size, fill); }

  PodVector(PodVector&& other) noexcept : pool_(other.pool_) { swap(other); }
  PodVector& operator=(PodVector&& other) noexcept {
    PodVector(std::move(other)).swap(*this);
    return *this;
  }

  ~PodVector() {
    if (data_ != nullptr) pool_->Free(reinterpret_cast<std::uint8_t*>(data_), capacity_bytes());
  }

  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::int64_t index) { return data_[index]; }
  const T& operator[](std::int64_t index) const { return data_[index]; }

  std::int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::int64_t capacity_bytes() const { return BytesFor(capacity_); }

  void reserve(std::int64_t capacity) {
    if (capacity > capacity_) Grow(std::max(capacity, 2 * capacity_));
  }

  void resize(std::int64_t size) {
    reserve(size);
    size_ = size;
  }

  void resize(std::int64_t size, T fill) {
    reserve(size);
    if (size > size_) std::fill(data_ + size_, data_ + size, fill);
    size_ = size;
  }

  void clear() { size_ = 0; }

  void push_back(T value) {
    reserve(size_ + 1);
    data_[size_++] = value;
  }

  // Adds `count` elements and returns the first.
  T* Extend(std::int64_t count) {
    resize(size_ + count);
    return end() - count;
  }

  void Append(std::span<const T> values) { std::ranges::copy(values, Extend(std::ssize(values))); }

  // Leaves it empty.
  BufferPtr Finish() && {
    struct Owner final : arrow::Buffer {
      explicit Owner(PodVector&& vector)
          : Buffer(reinterpret_cast<const std::uint8_t*>(vector.data()),
                   vector.size() * kElementBytes),
            owned(std::move(vector)) {}
      PodVector owned;
    };
    reserve(1);  // Arrow's consumers expect an address even for no bytes.
    return std::make_shared<Owner>(std::move(*this));
  }

 private:
  static constexpr std::int64_t kElementBytes = sizeof(T);
  static std::int64_t BytesFor(std::int64_t count) { return count * kElementBytes + kSlackBytes; }

  void swap(PodVector& other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  [[gnu::noinline]] void Grow(std::int64_t capacity) {
    std::uint8_t* memory = nullptr;
    if (!pool_->Allocate(BytesFor(capacity), &memory).ok()) throw std::bad_alloc();
    PodVector grown(pool_);
    grown.data_ = reinterpret_cast<T*>(memory);
    grown.size_ = size_;
    grown.capacity_ = capacity;
    std::copy_n(data_, size_, grown.data_);
    swap(grown);
  }

  Pool* pool_;
  T* data_ = nullptr;
  std::int64_t size_ = 0;
  std::int64_t capacity_ = 0;
};

}  // namespace tandem::acero_lite
