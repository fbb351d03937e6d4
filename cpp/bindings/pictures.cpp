// Unpacking and segmenting pictures, and drawing the toy.
#include "bindings/arrays.h"
#include "picture/cutting.h"
#include "picture/filters.h"
#include "picture/png_filters.h"
#include "picture/remapping.h"
#include "picture/segmentation.h"

namespace jv {
namespace {

Layers as_layers(Array<float>& layers) {
  require_shape(layers, {kAny, kAny, kAny}, "layers");
  require_sides(layers.shape(1), layers.shape(2));
  require(layers.shape(0) == 2 || layers.shape(0) == 4, "layers are 1 or 3 colours and coverage");
  return {layers.mutable_data(), int(layers.shape(0)), int(layers.shape(1)), int(layers.shape(2))};
}

Picture as_picture(const py::array& array) {
  require_shape(array, {kAny, kAny, kAny}, "picture");
  require_sides(array.shape(0), array.shape(1));
  require(array.shape(2) >= 1 && array.shape(2) <= 4, "a picture has 1 to 4 channels");
  return {array.data(), pixel_type(array), int(array.shape(0)), int(array.shape(1)),
          int(array.shape(2))};
}

py::array remap_picture(const py::array& array, const Array<float>& nodes, int height, int width) {
  const Picture picture = as_picture(array);
  require_sides(height, width);
  require_shape(nodes, {kAny, kAny, 2}, "nodes");
  require_sides(nodes.shape(0) - 1, nodes.shape(1) - 1);
  py::array out(array.dtype(), Shape{height, width, picture.channels});
  void* pixels = out.mutable_data();
  {
    WithoutGil unlocked;
    remap(picture, {nodes.data(), int(nodes.shape(0)), int(nodes.shape(1))}, pixels, height, width);
  }
  return out;
}

Array<uint8_t> png_pixels(const Array<uint8_t>& rows, Size height, Size width, int channels) {
  require_sides(height, width);
  require(channels >= 1 && channels <= 4, "a picture has 1 to 4 channels");
  require(rows.size() == height * (1 + width * channels), "its pixels are truncated");
  auto out = pooled_array<uint8_t>({height, width, channels});
  uint8_t* pixels = out.mutable_data();
  {
    const WithoutGilIfLong unlocked(0.5 * rows.size());
    require(unfilter_png(rows.data(), height, width, channels, pixels), "its pixels are damaged");
  }
  return out;
}

Array<float> unpack_picture(const py::array& array, int factor) {
  const Picture picture = as_picture(array);
  require(factor >= 1 && factor <= kLongestSide, "factor is out of range");
  auto out =
      pooled_array<float>({picture.channels < 3 ? 2 : 4, (picture.height + factor - 1) / factor,
                           (picture.width + factor - 1) / factor});
  const Layers layers = as_layers(out);
  {
    const WithoutGilIfLong unlocked(0.2 * array.size());
    kernels().unpack(picture, factor, layers);
  }
  return out;
}

Array<float> cut_planes(const Array<float>& planes, std::array<double, 2> corner, double zoom,
                        std::array<int, 2> shape, bool continued) {
  require_shape(planes, {kAny, kAny, kAny}, "planes");
  require_sides(planes.shape(1), planes.shape(2));
  require_sides(shape[0], shape[1]);
  require(zoom > 1e-6 && zoom < 1e6 && std::abs(corner[0]) < 1e9 && std::abs(corner[1]) < 1e9 &&
              planes.shape(0) < 1 << 16,
          "the window is out of range");
  const int count = planes.shape(0);
  auto out = pooled_array<float>({count, shape[0], shape[1]});
  const Layers from = {const_cast<float*>(planes.data()), count, int(planes.shape(1)),
                       int(planes.shape(2))};
  const Layers to = {out.mutable_data(), count, shape[0], shape[1]};
  {
    WithoutGil unlocked;
    cut(from, {corner[0], corner[1], zoom, continued}, to);
  }
  return out;
}

float segment_layers(Array<float> array, const std::optional<Array<float>>& plate) {
  const Layers layers = as_layers(array);
  if (plate) require_shape(*plate, {layers.count - 1, layers.height, layers.width}, "plate");
  WithoutGil unlocked;
  return segment(layers, plate ? plate->data() : nullptr);
}

void blur_planes(Array<float> planes, int rounds) {
  require_shape(planes, {kAny, kAny, kAny}, "planes");
  require_sides(planes.shape(1), planes.shape(2));
  const Size count = planes.shape(0), height = planes.shape(1), width = planes.shape(2);
  float* data = planes.mutable_data();
  WithoutGil unlocked;
  for (Size p = 0; p < count; ++p)
    for (int round = 0; round < rounds; ++round) blur(data + p * height * width, height, width);
}

void fill_planes_in(Array<float> planes, const Array<float>& weight) {
  require_shape(planes, {kAny, kAny, kAny}, "planes");
  require_sides(planes.shape(1), planes.shape(2));
  require_shape(weight, {planes.shape(1), planes.shape(2)}, "weight");
  const Size count = planes.shape(0), height = planes.shape(1), width = planes.shape(2);
  float* data = planes.mutable_data();
  WithoutGil unlocked;
  fill_in(data, count, weight.data(), height, width);
}

Array<uint8_t> lifted_object(const Array<uint8_t>& seen, const Array<uint8_t>& behind,
                             float sharpening) {
  require_shape(seen, {kAny, kAny, 4}, "seen");
  require_sides(seen.shape(0), seen.shape(1));
  require(sharpening >= 0 && sharpening <= 1, "sharpening is out of range");
  const int height = seen.shape(0), width = seen.shape(1);
  require_shape(behind, {height, width, 3}, "behind");
  Array<uint8_t> out({height, width, 3});
  uint8_t* colours = out.mutable_data();
  {
    WithoutGil unlocked;
    lift_object(seen.data(), behind.data(), height, width, sharpening, colours);
  }
  return out;
}

void grey_of(Array<float> array, Array<float> out) {
  const Layers layers = as_layers(array);
  require_shape(out, {layers.height, layers.width}, "out");
  if (layers.count == 4) kernels().weigh_colours(layers.data, out.size(), out.mutable_data());
  else std::copy_n(layers.data, out.size(), out.mutable_data());
}

void draw_toy_into(const Array<float>& parts, const Array<float>& view, Array<float> array,
                   Array<float> depth) {
  const Layers layers = as_layers(array);
  require(layers.count == 4, "the toy is in colour");
  require_shape(parts, {kAny, sizeof(ToyPart) / sizeof(float)}, "parts");
  require_shape(view, {7, 3}, "view");
  require_shape(depth, {layers.height, layers.width}, "depth");
  ToyScene scene = {
      {}, {}, {}, reinterpret_cast<const ToyPart*>(parts.data()), int(parts.shape(0))};
  std::memcpy(&scene, view.data(), view.nbytes());
  float* depths = depth.mutable_data();
  WithoutGil unlocked;
  kernels().draw_toy(scene, layers, depths);
}

}  // namespace

void bind_pictures(py::module_& m) {
  m.def("draw_toy", &draw_toy_into, "parts"_a, "view"_a, "layers"_a.noconvert(),
        "depth"_a.noconvert());
  m.def("remap", &remap_picture, "picture"_a, "nodes"_a, "height"_a, "width"_a);
  m.def("unfilter_png", &png_pixels, "rows"_a, "height"_a, "width"_a, "channels"_a);
  m.def("unpack", &unpack_picture, "picture"_a, "factor"_a);
  m.def("cut", &cut_planes, "planes"_a, "corner"_a, "zoom"_a, "shape"_a, "continued"_a);
  m.def("segment", &segment_layers, "layers"_a.noconvert(), "plate"_a);
  m.def("blur", &blur_planes, "planes"_a.noconvert(), "rounds"_a);
  m.def("fill_in", &fill_planes_in, "planes"_a.noconvert(), "weight"_a);
  m.def("lift_object", &lifted_object, "seen"_a, "behind"_a, "sharpening"_a);
  m.def("grey", &grey_of, "layers"_a.noconvert(), "out"_a.noconvert());
}

}  // namespace jv
