#include "bindings/arrays.h"

using namespace pybind11::literals;

PYBIND11_MODULE(_core, m) {
  m.def("supported_isas", &jv::supported_isas);
  m.def("select_isa", &jv::select_isa, "name"_a);
  m.def("isa", [] { return jv::kernels().name; });
  jv::bind_gabor(m);
  jv::bind_pictures(m);
  jv::bind_models(m);
  jv::bind_search(m);
}
