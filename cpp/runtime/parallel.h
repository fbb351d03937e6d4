// Threads that are joined within each call, so that there is nothing for a fork to break.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

#include "kernels/table.h"

namespace jv {

// How many threads a job of about this many nanoseconds repays.
inline int useful_threads(int threads, double nanoseconds) {
  constexpr double kWorthAThread = 150e3;
  return int(std::clamp(nanoseconds / kWorthAThread, 1.0, double(std::max(threads, 1))));
}

// Runs task(0) .. task(count - 1) and rethrows the first exception.
template <class Task> void parallel_for(Size count, int threads, Task task) {
  std::atomic<Size> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (Size i; !failed && (i = next++) < count;) task(i);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  std::vector<std::thread> helpers;
  const Size helper_count = std::max<Size>(std::min<Size>(threads, count) - 1, 0);
  helpers.reserve(helper_count);
  try {
    for (Size i = 0; i < helper_count; ++i) helpers.emplace_back(work);
  } catch (const std::system_error&) {
    // The system has no more threads to give; those that started share the work.
  }
  work();
  for (auto& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

// Runs task(first, length) over [0, count) in chunks that do not depend on the thread count.
template <class Task> void parallel_chunks(Size count, Size chunk, int threads, Task task) {
  parallel_for((count + chunk - 1) / chunk, threads,
               [&](Size i) { task(i * chunk, std::min(chunk, count - i * chunk)); });
}

}  // namespace jv
