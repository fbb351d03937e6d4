#include "runtime/dispatch.h"

#include <atomic>
#include <stdexcept>

namespace jv {

extern const Kernels baseline, avx2, avx512;

namespace {

std::vector<const Kernels*> detect() {
  std::vector<const Kernels*> tables;
#if defined(JV_X86_KERNELS)
  // These builtins also check that the operating system saves the registers.
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
      tables.push_back(&avx512);
    tables.push_back(&avx2);
  }
#endif
  tables.push_back(&baseline);
  return tables;
}

const std::vector<const Kernels*> supported = detect();
std::atomic<const Kernels*> selected{supported.front()};

}  // namespace

std::vector<std::string> supported_isas() {
  std::vector<std::string> names;
  for (const Kernels* table : supported) names.emplace_back(table->name);
  return names;
}

void select_isa(const std::string& name) {
  std::string known;
  for (const Kernels* table : supported) {
    if (name == table->name) return selected.store(table);
    known += (known.empty() ? "" : ", ") + std::string(table->name);
  }
  throw std::invalid_argument("instruction set '" + name + "' is not one that this CPU runs (" +
                              known + ")");
}

const Kernels& kernels() { return *selected.load(std::memory_order_relaxed); }

}  // namespace jv
