#pragma once

#include <stdexcept>

namespace jv {

// A precondition that a caller from Python could break; it arrives there as ValueError.
inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

}  // namespace jv
