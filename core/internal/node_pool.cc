#include "tandem/core/internal/node_pool.h"

#include <atomic>
#include <utility>

#include "tandem/core/internal/atomic.h"

namespace tandem::internal {
namespace {

using FreeNode = NodePool::FreeNode;

// Long enough that a visit to the depot is lost in the cost of the nodes it moves.
constexpr int kNodesPerList = 256;
// Bounds what an idle process keeps: 4 MiB of the smallest class. A guess.
constexpr int kListsPerDepot = 256;

void DeleteList(FreeNode* head) {
  while (head != nullptr) ::operator delete(std::exchange(head, head->next));
}

// Full lists of one size class. Nobody ever waits for it, so a fork cannot leave it wedged: a
// thread that finds it busy uses the system allocator.
class alignas(kCacheLineBytes) Depot {
 public:
  void Put(FreeNode* list) {
    if (TryEnter()) {
      if (size_ < kListsPerDepot) lists_[size_++] = std::exchange(list, nullptr);
      Leave();
    }
    DeleteList(list);
  }

  FreeNode* TryTake() {
    if (!TryEnter()) return nullptr;
    FreeNode* list = size_ > 0 ? lists_[--size_] : nullptr;
    Leave();
    return list;
  }

 private:
  bool TryEnter() { return !busy_.test_and_set(std::memory_order_acquire); }
  void Leave() { busy_.clear(std::memory_order_release); }

  std::atomic_flag busy_;
  int size_ = 0;
  std::array<FreeNode*, kListsPerDepot> lists_{};
};

constinit std::array<Depot, NodePool::kClasses> depots;
constinit thread_local bool thread_is_exiting = false;

}  // namespace

// One full list per class, which keeps a thread that hovers around a list's length away from the
// depot. Frees the thread's nodes when it exits.
class NodePool::ThreadReserve {
 public:
  static FreeNode*& Of(std::size_t size_class) {
    thread_local ThreadReserve reserve;
    return reserve.full_lists_[size_class];
  }

  ~ThreadReserve() {
    thread_is_exiting = true;
    for (FreeNode* list : full_lists_) DeleteList(list);
    for (FreeList& list : lists_) DeleteList(std::exchange(list, {}).head);
  }

 private:
  std::array<FreeNode*, kClasses> full_lists_{};
};

void* NodePool::AllocateSlowly(std::size_t size_class) {
  const std::size_t bytes = (size_class + 1) * kClassBytes;
  if (thread_is_exiting) return ::operator new(bytes);
  FreeNode* list = std::exchange(ThreadReserve::Of(size_class), nullptr);
  if (list == nullptr) list = depots[size_class].TryTake();
  if (list == nullptr) return ::operator new(bytes);
  lists_[size_class] = {.head = list->next, .room = 1};
  return list;
}

bool NodePool::MakeRoom(std::size_t size_class) noexcept {
  if (thread_is_exiting) return false;
  FreeList& list = lists_[size_class];
  if (FreeNode* surplus = std::exchange(ThreadReserve::Of(size_class), list.head)) {
    depots[size_class].Put(surplus);
  }
  list = {.head = nullptr, .room = kNodesPerList};
  return true;
}

}  // namespace tandem::internal
