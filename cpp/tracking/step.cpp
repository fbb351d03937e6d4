#include "tracking/step.h"

#include "runtime/parallel.h"
#include "tracking/neighbours.h"

namespace jv {
namespace {

constexpr Size kScouts = 24;
// How many motions nearby are tried: by scouts, by the others at first, and where that was not
// clean.
constexpr int kMotionsOfScouts = 4, kMotionsAtFirst = 2, kMotionsLater = 6;
constexpr int kMostSweeps = 3;
// Chance makes up to a quarter of the points plausible. A frame, or else a point's neighbourhood,
// shows the same things if these shares are.
constexpr double kShareOfAll = 0.6, kShareNearby = 0.8;

float median(std::vector<float> values) {
  std::nth_element(values.begin(), values.begin() + values.size() / 2, values.end());
  return values[values.size() / 2];
}

class Chase {
 public:
  Chase(const Frames& frames, const std::vector<Sought>& points, bool wary, int threads)
      : frames_(frames), wary_(wary), threads_(threads) {
    pursuits_.reserve(points.size());
    for (const Sought& point : points) all_.push_back(&pursuits_.emplace_back(point, frames_));
    const Size count = Size(points.size()), scouts = std::min(count, kScouts);
    for (Size i = 0; i < scouts; ++i) scouts_.push_back(all_[(2 * i + 1) * count / (2 * scouts)]);
  }

  // Returns their median misfit.
  float send_scouts(const std::vector<Motion>& hints) {
    sweep(scouts_, hints, kMotionsOfScouts);
    if (scouts_misfit() > Judge::kSuspect)
      sweep(scouts_, {overall_motion(frames_.before, frames_.now, centre_of_scouts())}, 1);
    for_each(scouts_, [](Pursuit& own) { own.try_turns(); });
    measure_noise();
    follow_the_best_scout(scouts_);
    sweep(scouts_, motions_of(scouts_), kMotionsOfScouts), measure_noise();
    return scouts_misfit();
  }

  std::vector<Found> send_all(float allowance) {
    frames_.judge.allowance = allowance;
    sweep(all_, motions_of(scouts_), kMotionsAtFirst);
    if (wary_) follow_the_best_scout(all_);
    Group open = all_;
    for (int round = 0; round < kMostSweeps; ++round, open = suspects_among(open))
      if (sweep(open, motions_of(all_), kMotionsLater) <= Size(all_.size()) / 100) break;
    for_each(all_, [](Pursuit& own) { own.widen(); });
    return conclude();
  }

 private:
  using Group = std::vector<Pursuit*>;

  template <class Task> void for_each(const Group& group, Task task) const {
    constexpr double kNanosecondsEach = 1000;
    parallel_chunks(group.size(), 32, useful_threads(threads_, kNanosecondsEach * group.size()),
                    [&](Size first, Size n) {
                      for (Size i = first; i < first + n; ++i) task(*group[i]);
                    });
  }

  Neighbours among(const std::vector<Place>& places) const {
    return {places, frames_.now.level(0).height, frames_.now.level(0).width};
  }

  // On a repeated pattern, points that are close can agree on a wrong repeat.
  void follow_the_best_scout(const Group& group) {
    const auto doubt = [&](const Pursuit* own) {
      return own->is_plausible() ? own->fit()->residues.all /
                                       (own->fit()->slope * own->fit()->conditioning + 1e-30f)
                                 : INFINITY;
    };
    const Pursuit* best = *std::min_element(scouts_.begin(), scouts_.end(),
                                            [&](auto a, auto b) { return doubt(a) < doubt(b); });
    if (best->is_plausible()) sweep(suspects_among(group), {best->motion()}, 1);
  }

  bool is_suspect(const Pursuit& own) const {
    return !own.is_plausible() || (wary_ && frames_.judge.misfit(*own.fit()) > Judge::kSuspect);
  }
  Group suspects_among(const Group& group) const {
    Group suspects;
    for (Pursuit* own : group)
      if (is_suspect(*own)) suspects.push_back(own);
    return suspects;
  }

  float scouts_misfit() const {
    std::vector<float> misfits;
    for (const Pursuit* own : scouts_)
      misfits.push_back(own->fit() ? frames_.judge.misfit(*own->fit()) : INFINITY);
    return median(misfits);
  }

  Place centre_of_scouts() const {
    Place sum = {0, 0};
    for (const Pursuit* own : scouts_) sum.x += own->origin().x, sum.y += own->origin().y;
    return {sum.x / scouts_.size(), sum.y / scouts_.size()};
  }

  void measure_noise() {
    std::vector<float> variances;
    for (const Pursuit* own : scouts_)
      if (const Fit* fit = own->fit())
        variances.push_back(std::min(fit->residues.noise, fit->mean_square));
    if (!variances.empty()) frames_.judge.noise = median(variances);
  }

  std::vector<Motion> motions_of(const Group& group) const {
    std::vector<Motion> motions;
    for (const Pursuit* own : group)
      if (own->is_plausible() && frames_.judge.misfit(*own->fit()) < Judge::kExemplary)
        motions.push_back(own->motion());
    return motions;
  }

  // Each point tries the `wanted` nearest motions. Returns how many are suspect no more.
  Size sweep(const Group& group, const std::vector<Motion>& motions, int wanted) {
    std::vector<Place> places;
    for (const Motion& motion : motions) places.push_back(motion.from);
    const Neighbours neighbours = among(places);
    std::atomic<Size> gained{0};
    for_each(group, [&](Pursuit& own) {
      if (own.is_clean() || (!wary_ && own.is_settled())) return;
      int near[Neighbours::kMost];
      const Motion* chosen[Pursuit::kMostMotions];
      const int count = neighbours.near(own.origin(), wanted, near);
      for (int k = 0; k < count; ++k) chosen[k] = &motions[near[k]];
      const bool was_suspect = is_suspect(own);
      own.improve(chosen, count);
      if (was_suspect && !is_suspect(own)) ++gained;
    });
    return gained;
  }

  std::vector<Found> conclude() const {
    const auto plausible = [](const Pursuit* own) { return own->is_plausible(); };
    const bool related =
        std::count_if(all_.begin(), all_.end(), plausible) > kShareOfAll * all_.size();
    std::vector<Place> places;
    for (size_t i = 0; !related && i < all_.size(); ++i) places.push_back(all_[i]->origin());
    const Neighbours neighbours = among(places);
    std::vector<Found> found(all_.size());
    for_each(all_, [&](const Pursuit& own) {
      int near[Neighbours::kMost];
      const int count = related ? 0 : neighbours.near(own.origin(), Neighbours::kMost, near);
      const auto holding =
          std::count_if(near, near + count, [&](int i) { return plausible(all_[i]); });
      found[&own - pursuits_.data()] = own.conclude(related || holding > kShareNearby * count);
    });
    return found;
  }

  Frames frames_;
  const bool wary_;  // a search was needed, so a plausible fit may well be the wrong one
  const int threads_;
  std::vector<Pursuit> pursuits_;
  Group all_, scouts_;
};

}  // namespace

std::optional<std::vector<Found>> find_points(const Frame& before, const Frame& now,
                                              const std::vector<Sought>& points, double range,
                                              const Hints* hints, int threads) {
  if (points.empty()) return std::vector<Found>();
  Chase chase({before, now, range, {}}, points, hints != nullptr, threads);
  const float misfit = chase.send_scouts(hints ? hints->motions : std::vector<Motion>());
  if (!hints && misfit > Judge::kSuspect) return {};
  const bool look_differs = hints && hints->are_sure && std::isfinite(misfit);
  return chase.send_all(look_differs ? std::max(misfit / Judge::kSuspect, 1.0f) : 1);
}

}  // namespace jv
