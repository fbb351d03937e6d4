// Owning handle for the pooled memory of kernels/table.h.
#pragma once

#include <memory>

#include "kernels/table.h"

namespace jv {

struct ReleaseMemory {
  void operator()(void* memory) const noexcept { release_memory(memory); }
};
template <class T> using Buffer = std::unique_ptr<T[], ReleaseMemory>;

template <class T> Buffer<T> make_buffer(Size count) {
  return Buffer<T>(static_cast<T*>(acquire_memory(count * Size(sizeof(T)))));
}

template <class T> std::shared_ptr<T[]> make_shared_buffer(Size count) {
  return {make_buffer<T>(count).release(), ReleaseMemory()};
}

}  // namespace jv
