// Recycles the small objects that tasks and futures are made of.
//
// Each thread keeps a free list per size class. Nodes are often made on one thread and freed on
// another, so surplus lists travel between threads whole, through a bounded depot.
#pragma once

#include <array>
#include <cstddef>
#include <new>

namespace tandem::internal {

class NodePool {
 public:
  static constexpr std::size_t kClassBytes = 64;
  static constexpr std::size_t kClasses = 4;

  struct FreeNode {
    FreeNode* next;
  };

  static void* Allocate(std::size_t bytes) {
    if (!IsPooled(bytes)) return ::operator new(bytes);
    FreeList& list = lists_[ClassOf(bytes)];
    FreeNode* node = list.head;
    if (node == nullptr) [[unlikely]] {
      return AllocateSlowly(ClassOf(bytes));
    }
    list.head = node->next;
    ++list.room;
    __builtin_prefetch(list.head, /*rw=*/1);  // It may last have been used on another core.
    return node;
  }

  static void Free(void* memory, std::size_t bytes) noexcept {
    if (!IsPooled(bytes)) return ::operator delete(memory);
    FreeList& list = lists_[ClassOf(bytes)];
    if (list.room == 0 && !MakeRoom(ClassOf(bytes))) [[unlikely]] {
      return ::operator delete(memory);
    }
    list.head = new (memory) FreeNode{list.head};
    --list.room;
  }

 private:
  // Starts with no nodes and no room, so that a thread's first use takes the slow path.
  struct FreeList {
    FreeNode* head;
    int room;
  };
  class ThreadReserve;

  static constexpr bool IsPooled([[maybe_unused]] std::size_t bytes) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return false;  // Recycling would hide a use after free.
#else
    return bytes <= kClasses * kClassBytes;
#endif
  }
  static constexpr std::size_t ClassOf(std::size_t bytes) { return (bytes - 1) / kClassBytes; }

  static void* AllocateSlowly(std::size_t size_class);
  static bool MakeRoom(std::size_t size_class) noexcept;

  static inline constinit thread_local std::array<FreeList, kClasses> lists_{};
};

// Base class that sends `new` and `delete` to the pool.
struct Pooled {
  // NOLINTNEXTLINE(misc-new-delete-overloads): paired with the sized delete below.
  static void* operator new(std::size_t bytes) { return NodePool::Allocate(bytes); }
  static void operator delete(void* memory, std::size_t bytes) { NodePool::Free(memory, bytes); }

  static void* operator new(std::size_t bytes, std::align_val_t alignment) {
    return ::operator new(bytes, alignment);
  }
  static void operator delete(void* memory, std::align_val_t alignment) {
    ::operator delete(memory, alignment);
  }
};

}  // namespace tandem::internal
