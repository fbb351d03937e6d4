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
constexpr int kClassesPerDoubling = 4, kSlots = 256;
constexpr Size kSmallest = 4096, kHugePage = 2 << 20;
#if defined(JV_SANITIZE)
constexpr int kClasses = 0;  // exact sizes let the sanitizer see every overrun
#else
constexpr int kClasses = 19 * kClassesPerDoubling;
#endif
constexpr Size kMostKept = 96 << 20;

std::atomic<char*> pool[kClasses + 1][kSlots];
std::atomic<Size> kept{0};
// One block too large for the pool, whose pages the system may take back whenever it needs them.
std::atomic<char*> spare{nullptr};

int& class_of(char* block) { return *reinterpret_cast<int*>(block); }

Size class_bytes(int size_class) {
  const Size base = kSmallest << (size_class / kClassesPerDoubling);
  return base + base / kClassesPerDoubling * (size_class % kClassesPerDoubling);
}

// Applies to the whole huge pages after the header. False if the system lacks this advice.
bool advise([[maybe_unused]] char* block, [[maybe_unused]] Size bytes,
            [[maybe_unused]] bool unused) {
#if defined(MADV_HUGEPAGE) && defined(MADV_FREE)
  const Size skip = kHeader + Size(-reinterpret_cast<uintptr_t>(block + kHeader) % kHugePage);
  const Size length = (bytes - skip) / kHugePage * kHugePage;
  return length > 0 && madvise(block + skip, length, unused ? MADV_FREE : MADV_HUGEPAGE) == 0;
#else
  return false;
#endif
}

// One call costs half as much as a fault for each small page.
void populate([[maybe_unused]] char* block, [[maybe_unused]] Size bytes) {
#if defined(MADV_POPULATE_WRITE)
  const Size skip = Size(-reinterpret_cast<uintptr_t>(block) % kSmallest);
  if (bytes >= 8 * kSmallest && bytes < kHugePage)
    madvise(block + skip, (bytes - skip) / kSmallest * kSmallest, MADV_POPULATE_WRITE);
#endif
}

// Aligned by hand: glibc's aligned allocation cannot reuse the hole that an equal block has left.
char*& origin_of(char* block) { return reinterpret_cast<char**>(block)[1]; }

char* allocate(Size bytes) {
  char* origin = static_cast<char*>(::operator new(bytes + 2 * kHeader));
  char* block = origin + -reinterpret_cast<uintptr_t>(origin) % kHeader;
  origin_of(block) = origin;
  return block;
}

void discard(char* block) {
  if (block) ::operator delete(origin_of(block));
}

}  // namespace

void* acquire_memory(Size bytes) {
  const Size wanted = bytes;
  int size_class = 0;
  while (size_class < kClasses && class_bytes(size_class) < bytes) ++size_class;
  if (size_class < kClasses) {
    bytes = class_bytes(size_class);
    for (auto& slot : pool[size_class])
      if (char* block = slot.load() ? slot.exchange(nullptr) : nullptr) {
        kept -= bytes;
        return block + kHeader;
      }
  }
  if (bytes > kMostKept / 2) {
    char* block = spare.exchange(nullptr);
    if (block && class_of(block) == size_class) return block + kHeader;
    discard(block);
  }
  char* block = allocate(bytes);
  advise(block, bytes, false);
  populate(block, wanted);
  class_of(block) = size_class;
  return block + kHeader;
}

void release_memory(void* memory) noexcept {
  char* block = static_cast<char*>(memory) - kHeader;
  if (class_of(block) == kClasses) return discard(block);
  const Size bytes = class_bytes(class_of(block));
  if (bytes > kMostKept / 2)
    return discard(advise(block, bytes, true) ? spare.exchange(block) : block);
  for (auto& slot : pool[class_of(block)]) {
    if (kept + bytes > kMostKept) break;
    char* empty = nullptr;
    if (!slot.load() && slot.compare_exchange_strong(empty, block)) {
      kept += bytes;
      return;
    }
  }
  discard(block);
}

}  // namespace jv
