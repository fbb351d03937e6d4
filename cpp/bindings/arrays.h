// This folder is the only code that knows Python. It checks every shape and bound that memory
// safety rests on, releases the GIL and calls the core; the Python package gives the friendlier
// messages.
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "runtime/dispatch.h"
#include "runtime/memory.h"
#include "runtime/require.h"

namespace jv {

namespace py = pybind11;
using namespace py::literals;

template <class T> using Array = py::array_t<T, py::array::c_style>;
using Shape = std::vector<py::ssize_t>;
using WithoutGil = py::gil_scoped_release;

// Taking the GIL back from another thread costs more than a short kernel would have held it.
class WithoutGilIfLong {
 public:
  explicit WithoutGilIfLong(double nanoseconds) {
    if (nanoseconds > 15e3) unlocked_.emplace();
  }

 private:
  std::optional<WithoutGil> unlocked_;
};

constexpr py::ssize_t kAny = -1, kLongestSide = 1 << 17;

inline void require_shape(const py::array& array, const Shape& shape, const char* name) {
  bool fits = array.ndim() == py::ssize_t(shape.size()) && array.flags() & py::array::c_style &&
              array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  for (size_t i = 0; fits && i < shape.size(); ++i)
    fits = shape[i] == kAny || shape[i] == array.shape(i);
  if (!fits) throw py::value_error(std::string(name) + " has the wrong shape or layout");
}

inline void require_sides(py::ssize_t height, py::ssize_t width) {
  require(height >= 1 && width >= 1 && height <= kLongestSide && width <= kLongestSide,
          "an image's sides must be between 1 and 131072 pixels");
}

inline Pixel pixel_type(const py::array& image) {
  if (py::isinstance<Array<uint8_t>>(image)) return Pixel::kUint8;
  if (py::isinstance<Array<uint16_t>>(image)) return Pixel::kUint16;
  if (py::isinstance<Array<float>>(image)) return Pixel::kFloat32;
  if (py::isinstance<Array<double>>(image)) return Pixel::kFloat64;
  throw py::type_error("image must be uint8, uint16, float32 or float64");
}

template <class Row, class T> std::vector<Row> rows_of(const Array<T>& array, const char* name) {
  require_shape(array, {kAny, sizeof(Row) / sizeof(T)}, name);
  const Row* first = reinterpret_cast<const Row*>(array.data());
  return {first, first + array.shape(0)};
}

// Aligned, and from the pool: fresh pages would cost more than the kernel that fills them.
template <class T> Array<T> pooled_array(const Shape& shape) {
  Size count = 1;
  for (Size side : shape) count *= side;
  auto memory = make_buffer<T>(count);
  const py::capsule owner(memory.get(), [](void* block) { release_memory(block); });
  return Array<T>(shape, memory.release(), owner);
}

void bind_gabor(py::module_& m);
void bind_experiment(py::module_& m);
void bind_calibration(py::module_& m);
void bind_dense(py::module_& m);
void bind_pictures(py::module_& m);
void bind_drawing(py::module_& m);
void bind_shapes(py::module_& m);
void bind_matching(py::module_& m);
void bind_tracking(py::module_& m);
void bind_search(py::module_& m);

}  // namespace jv
