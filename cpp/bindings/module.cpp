#include "bindings/arrays.h"

using namespace pybind11::literals;

PYBIND11_MODULE(_core, m) {
  pybind11::register_local_exception_translator([](std::exception_ptr error) {
    try {
      if (error) std::rethrow_exception(error);
    } catch (const std::bad_alloc&) {
      PyErr_SetString(PyExc_MemoryError, "there is not enough memory for a picture of this size");
    }
  });
  m.def("supported_isas", &jv::supported_isas);
  m.def("select_isa", &jv::select_isa, "name"_a);
  m.def("isa", [] { return jv::kernels().name; });
  jv::bind_gabor(m);
  jv::bind_experiment(m);
  jv::bind_calibration(m);
  jv::bind_dense(m);
  jv::bind_pictures(m);
  jv::bind_drawing(m);
  jv::bind_shapes(m);
  jv::bind_matching(m);
  jv::bind_tracking(m);
  jv::bind_search(m);
}
