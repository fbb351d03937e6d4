// Fresh pages cost more than the kernels that fill them, so some blocks are kept for reuse.
// The pool is lock-free: a fork at any moment leaves the child with a usable one.
#include "runtime/memory.h"

#include <atomic>
#include <new>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace jv {
namespace {

constexpr Size kHeader = 64;  // holds the size class and keeps the alignment
constexpr std::align_val_t kAlignment{64};
constexpr int kClassesPerDoubling = 4, kSlots = 256;
constexpr Size kSmallest = 4096, kHugePage = 2 << 20;
#if defined(JV_SANITIZE)
constexpr int kClasses = 0;  // exact sizes let the sanitizer see every overrun
#else
constexpr int kClasses = 14 * kClassesPerDoubling;
#endif
constexpr Size kMostKept = 96 << 20;

std::atomic<char*> pool[kClasses + 1][kSlots];
std::atomic<Size> kept{0};

Size class_bytes(int size_class) {
  const Size base = kSmallest << (size_class / kClassesPerDoubling);
  return base + base / kClassesPerDoubling * (size_class % kClassesPerDoubling);
}

void prefer_huge_pages([[maybe_unused]] char* block, [[maybe_unused]] Size bytes) {
#if defined(MADV_HUGEPAGE)
  const Size skip = Size(-reinterpret_cast<uintptr_t>(block) % kHugePage);
  if (bytes >= skip + kHugePage) madvise(block + skip, bytes - skip, MADV_HUGEPAGE);
#endif
}

}  // namespace

void* acquire_memory(Size bytes) {
  int size_class = 0;
  while (size_class < kClasses && class_bytes(size_class) < bytes) ++size_class;
  if (size_class < kClasses) {
    bytes = class_bytes(size_class);
    for (auto& slot : pool[size_class])
      if (char* block = slot.load() ? slot.exchange(nullptr) : nullptr)
        return kept -= bytes, block + kHeader;
  }
  char* block = static_cast<char*>(::operator new(bytes + kHeader, kAlignment));
  prefer_huge_pages(block, bytes);
  *reinterpret_cast<int*>(block) = size_class;
  return block + kHeader;
}

void release_memory(void* memory) noexcept {
  char* block = static_cast<char*>(memory) - kHeader;
  const int size_class = *reinterpret_cast<int*>(block);
  if (size_class < kClasses && kept + class_bytes(size_class) <= kMostKept) {
    for (auto& slot : pool[size_class]) {
      char* empty = nullptr;
      if (!slot.load() && slot.compare_exchange_strong(empty, block))
        return void(kept += class_bytes(size_class));
    }
  }
  ::operator delete(block, kAlignment);
}

}  // namespace jv
