// The tracker's frames, references and steps. All of them are immutable; Python holds the state.
#include "bindings/images.h"
#include "tracking/step.h"

namespace jv {
namespace {

constexpr Size kPoseValues = 7;  // x, y, the linear map by rows, and the gain

struct References {
  std::vector<Reference> each;
};

std::unique_ptr<Frame> make_frame(const py::array& images) {
  const Image image = first_image(images, {0, 0});
  require(images.shape(0) == 1, "a frame is one image");
  WithoutGil unlocked;
  return std::make_unique<Frame>(image);
}

// The (2, 3) matrix takes the result's pixels to the frame's.
Array<float> resampled(const Frame& frame, const Array<double>& matrix, std::array<int, 2> shape) {
  require_shape(matrix, {2, 3}, "matrix"), require_sides(shape[0], shape[1]);
  const double* m = matrix.data();
  auto out = pooled_array<float>({shape[0], shape[1]});
  float* data = out.mutable_data();
  const Pose pose = {m[2], m[5], float(m[0]), float(m[1]), float(m[3]), float(m[4]), 1};
  {
    WithoutGil unlocked;
    frame.resample(pose, shape[0], shape[1], data);
  }
  return out;
}

// With each point's confidence, which is 0 outside the frame and on flat patches.
py::tuple references_of(const Frame& frame, const Array<double>& points) {
  const auto places = rows_of<Place>(points, "points");
  References references;
  Array<float> confidence(places.size());
  float* out = confidence.mutable_data();
  {
    WithoutGil unlocked;
    references.each = references_in(frame, places);
    for (size_t i = 0; i < places.size(); ++i)
      out[i] = frame.contains(places[i]) ? first_confidence(references.each[i], frame) : 0;
  }
  return py::make_tuple(std::move(references), confidence);
}

// Those `rows` of these references followed by `more`.
References chosen(const References& own, const Array<int64_t>& rows, const References* more) {
  require_shape(rows, {kAny}, "rows");
  References out;
  out.each.reserve(rows.size());
  for (size_t row : std::vector(rows.data(), rows.data() + rows.size()))
    out.each.push_back(more && row >= own.each.size() ? more->each.at(row - own.each.size())
                                                      : own.each.at(row));
  return out;
}

std::vector<Pose> poses_of(const Array<double>& poses, const References& references) {
  std::vector<Pose> all;
  for (const auto& v : rows_of<std::array<double, kPoseValues>>(poses, "poses"))
    all.push_back({v[0], v[1], float(v[2]), float(v[3]), float(v[4]), float(v[5]), float(v[6])});
  require(all.size() == references.each.size(), "each point needs a pose");
  return all;
}

References renewed_in(const References& own, const Frame& frame, const Array<double>& poses,
                      const Array<uint8_t>& renewals) {
  require_shape(renewals, {Size(own.each.size())}, "renewals");
  return {renewed(own.each, frame, poses_of(poses, own), renewals.data())};
}

// `hints` has rows of a place and where it has gone. Gives None, or the poses, confidences and
// renewals.
py::object find(const References& references, const Frame& before, const Frame& now,
                const Array<double>& poses, const Array<double>& guesses,
                const Array<double>& bases, double range, const std::optional<Array<double>>& hints,
                bool sure, int threads) {
  const auto last = poses_of(poses, references);
  const auto expected = rows_of<Place>(guesses, "guesses"),
             centres = rows_of<Place>(bases, "bases");
  const size_t count = references.each.size();
  require(expected.size() == count && centres.size() == count,
          "each point needs a guess and a base");
  require(
      before.level(0).height == now.level(0).height && before.level(0).width == now.level(0).width,
      "the frames differ in size");
  std::vector<Sought> points;
  for (size_t i = 0; i < count; ++i)
    points.push_back({&references.each[i], last[i], expected[i], centres[i]});
  Hints searched = {{}, sure};
  if (hints)
    for (const auto& [x, y, to_x, to_y] : rows_of<std::array<double, 4>>(*hints, "hints"))
      searched.motions.push_back({{x, y}, {to_x, to_y, 1, 0, 0, 1, 1}});
  std::optional<std::vector<Found>> found;
  {
    WithoutGil unlocked;
    found = find_points(before, now, points, range, hints ? &searched : nullptr, threads);
  }
  if (!found) return py::none();
  Array<double> new_poses({Size(count), kPoseValues});
  Array<float> confidence(count);
  Array<uint8_t> renewals(count);
  for (size_t i = 0; i < count; ++i) {
    const Pose& p = (*found)[i].pose;
    const double values[] = {p.x, p.y, p.xx, p.xy, p.yx, p.yy, p.gain};
    std::copy_n(values, kPoseValues, new_poses.mutable_data() + i * kPoseValues);
    confidence.mutable_data()[i] = (*found)[i].confidence;
    renewals.mutable_data()[i] = (*found)[i].renewal;
  }
  return py::make_tuple(new_poses, confidence, renewals);
}

}  // namespace

void bind_tracking(py::module_& m) {
  py::class_<Frame>(m, "Frame")
      .def(py::init(&make_frame), "images"_a)
      .def_property_readonly(
          "shape",
          [](const Frame& self) { return std::pair(self.level(0).height, self.level(0).width); })
      .def_property_readonly("range", &Frame::range)
      .def("resampled", &resampled, "matrix"_a, "shape"_a)
      .def("references", &references_of, "points"_a);
  py::class_<References>(m, "References")
      .def(py::init<>())
      .def("chosen", &chosen, "rows"_a, "more"_a = nullptr)
      .def("renewed", &renewed_in, "frame"_a, "poses"_a, "renewals"_a)
      .def("find", &find, "before"_a, "now"_a, "poses"_a, "guesses"_a, "bases"_a, "range"_a,
           "hints"_a, "sure"_a, "threads"_a);
}

}  // namespace jv
