// Chooses, at run time, among the kernels compiled for each instruction set.
#pragma once

#include <string>
#include <vector>

#include "kernels/table.h"

namespace jv {

// The sets that this CPU and operating system can run, best first.
std::vector<std::string> supported_isas();

// Throws std::invalid_argument unless `name` is one of them.
void select_isa(const std::string& name);

const Kernels& kernels();

}  // namespace jv
