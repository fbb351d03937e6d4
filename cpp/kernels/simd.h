// The vector type of the instruction set being compiled, and the few operations we need on it.
//
// Every header of this folder except table.h is included by kernels.cpp alone, inside an
// anonymous namespace, so that the linker can never swap one instruction set's code for another's.
#pragma once

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

#if defined(JV_SANITIZE)  // instrumenting the unrolled code would take many minutes
#define JV_INLINE inline
#define JV_UNROLL
#else
#define JV_INLINE inline __attribute__((always_inline))
#define JV_UNROLL _Pragma("GCC unroll 32")
#endif
#if defined(__clang__)
#define JV_INDEPENDENT
#else
#define JV_INDEPENDENT _Pragma("GCC ivdep")  // no iteration reads what another writes
#endif

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));
using Unsigneds = uint32_t __attribute__((vector_size(4 * kLanes)));
using Pairs = uint64_t __attribute__((vector_size(4 * kLanes)));
using Half = float __attribute__((vector_size(2 * kLanes)));

template <class T> JV_INLINE T lesser(T a, T b) { return a < b ? a : b; }
template <class T> JV_INLINE T greater(T a, T b) { return a > b ? a : b; }
template <class T> JV_INLINE T clamp(T x, T low, T high) { return lesser(greater(x, low), high); }
JV_INLINE int round_up(int n, int step) { return (n + step - 1) / step * step; }

template <class V = Floats> JV_INLINE V load(const void* from) {
  V v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}
template <class V> JV_INLINE void store(void* to, V v) { __builtin_memcpy(to, &v, sizeof v); }
JV_INLINE Floats splat(float x) { return x - Floats{}; }
JV_INLINE Floats splat_pair(const float* pair) { return (Floats)(load<uint64_t>(pair) + Pairs{}); }
JV_INLINE Floats to_floats(Ints v) { return __builtin_convertvector(v, Floats); }
JV_INLINE Ints truncate(Floats v) { return __builtin_convertvector(v, Ints); }

template <int... I> struct Indices {};
template <int N, int... I> struct CountTo : CountTo<N - 1, N - 1, I...> {};
template <int... I> struct CountTo<0, I...> {
  using Type = Indices<I...>;
};
using EachLane = CountTo<kLanes>::Type;
using EachHalfLane = CountTo<kLanes / 2>::Type;

template <int... I> JV_INLINE Ints lane_numbers(Indices<I...>) { return Ints{I...}; }
JV_INLINE Ints lane_numbers() { return lane_numbers(EachLane{}); }

// Lane i of the result is lane Source(i) of a followed by b.
template <int (*Source)(int), class V, int... I> JV_INLINE auto shuffle(V a, V b, Indices<I...>) {
  return __builtin_shufflevector(a, b, Source(I)...);
}
template <int (*Source)(int), class V> JV_INLINE auto shuffle(V a, V b) {
  return shuffle<Source>(a, b, EachLane{});
}

namespace lane {
template <int First> constexpr int from(int i) { return First + i; }
template <int Bit> constexpr int flipped(int i) { return i ^ Bit; }
template <int Odd> constexpr int every_second(int i) { return 2 * i + Odd; }
template <int High> constexpr int zipped(int i) {
  return i / 2 + High * kLanes / 2 + i % 2 * kLanes;
}
template <int High> constexpr int zipped_in_fours(int i) {
  return (i & ~3) + i % 4 / 2 + 2 * High + i % 2 * kLanes;
}
template <int Block, int Odd> constexpr int blocks(int i) {
  return (i & ~Block) + Odd * Block + (i & Block ? kLanes : 0);
}
}  // namespace lane

// For a value with several uses, which the compiler would otherwise load again for each.
JV_INLINE Floats load_once(const void* from) {
  Floats v = load(from);
#if defined(__AVX2__)
  __asm__("" : "+v"(v));
#endif
  return v;
}

JV_INLINE Floats swap_pairs(Floats v) { return shuffle<lane::flipped<1>>(v, v); }

// Masked access to the first n lanes; n may lie outside [0, kLanes].
JV_INLINE Floats load_first(const float* from, int n) {
  if (n >= kLanes) return load(from);
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_ps((1u << greater(n, 0)) - 1, from);
#elif defined(__AVX2__)
  return _mm256_maskload_ps(from, (__m256i)(lane_numbers() < n));
#else
  Floats v{};
  for (int i = 0; i < n; ++i) v[i] = from[i];
  return v;
#endif
}

JV_INLINE void store_first(float* to, Floats v, int n) {
  if (n >= kLanes) return store(to, v);
#if defined(__AVX512F__)
  _mm512_mask_storeu_ps(to, (1u << greater(n, 0)) - 1, v);
#elif defined(__AVX2__)
  _mm256_maskstore_ps(to, (__m256i)(lane_numbers() < n), v);
#else
  for (int i = 0; i < n; ++i) to[i] = v[i];
#endif
}

// An aligned store that bypasses the caches; finish_streaming() makes it visible to other threads.
JV_INLINE void stream(float* to, Floats v) {
#if defined(__AVX512F__)
  _mm512_stream_ps(to, v);
#elif defined(__AVX2__)
  _mm256_stream_ps(to, v);
#elif defined(__SSE2__)
  _mm_stream_ps(to, v);
#else
  store(to, v);
#endif
}

JV_INLINE void finish_streaming() {
#if defined(__SSE2__)
  _mm_sfence();
#endif
}

template <int Block> JV_INLINE void swap_blocks(Floats (&rows)[kLanes]) {
  if constexpr (Block < kLanes) {
    JV_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      if (i & Block) continue;
      const Floats a = rows[i], b = rows[i | Block];
      rows[i] = shuffle<lane::blocks<Block, 0>>(a, b);
      rows[i | Block] = shuffle<lane::blocks<Block, 1>>(a, b);
    }
    swap_blocks<2 * Block>(rows);
  }
}

// Transposes each square of 4 x 4 floats in four vectors.
JV_INLINE void transpose_fours(Floats* r) {
  constexpr auto low = lane::zipped_in_fours<0>, high = lane::zipped_in_fours<1>;
  const Floats a = shuffle<low>(r[0], r[2]), b = shuffle<high>(r[0], r[2]);
  const Floats c = shuffle<low>(r[1], r[3]), d = shuffle<high>(r[1], r[3]);
  r[0] = shuffle<low>(a, c), r[1] = shuffle<high>(a, c);
  r[2] = shuffle<low>(b, d), r[3] = shuffle<high>(b, d);
}

JV_INLINE void transpose(Floats (&rows)[kLanes]) {
  JV_UNROLL
  for (int i = 0; i < kLanes; i += 4) transpose_fours(rows + i);
  swap_blocks<4>(rows);
}

// Transposes a square of kLanes x kLanes floats between two arrays; strides count floats.
JV_INLINE void transpose(const void* from, Size from_stride, void* to, Size to_stride) {
  Floats rows[kLanes];
  JV_UNROLL
  for (int i = 0; i < kLanes; ++i) rows[i] = load((const float*)from + i * from_stride);
  transpose(rows);
  JV_UNROLL
  for (int i = 0; i < kLanes; ++i) store((float*)to + i * to_stride, rows[i]);
}

template <int Block = kLanes / 2> JV_INLINE float sum_lanes(Floats v) {
  if constexpr (Block == 0) return v[0];
  else return sum_lanes<Block / 2>(v + shuffle<lane::flipped<Block>>(v, v));
}

// Lane i of the result is the sum of the lanes of vectors[i], for i < N, a power of two from 4.
template <int N, bool kWhole = true> JV_INLINE Floats sum_each(const Floats* vectors) {
  if constexpr (N == 1) return *vectors;
  else {
    const Floats a = sum_each<N / 2, false>(vectors), b = sum_each<N / 2, false>(vectors + N / 2);
    Floats v = shuffle<lane::blocks<N / 2, 0>>(a, b) + shuffle<lane::blocks<N / 2, 1>>(a, b);
    if constexpr (kWhole && N <= 4 && kLanes > 4) v += shuffle<lane::flipped<4 % kLanes>>(v, v);
    if constexpr (kWhole && N <= 8 && kLanes > 8) v += shuffle<lane::flipped<8 % kLanes>>(v, v);
    return v;
  }
}

JV_INLINE bool any(Ints mask) {
#if defined(__AVX512F__)
  return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask);
#elif defined(__AVX2__)
  return _mm256_movemask_ps((__m256)mask);
#else
  return (mask[0] | mask[1] | mask[2] | mask[3]) != 0;
#endif
}

// Calls f(Constant<n>{}), turning a small run-time count into a template argument.
template <int N> struct Constant {
  static constexpr int value = N;
};
template <int Low, int High, class F> JV_INLINE void with_constant(int n, F&& f) {
  if constexpr (Low == High) f(Constant<Low>{});
  else if (n == Low) f(Constant<Low>{});
  else with_constant<Low + 1, High>(n, f);
}

// Working memory of one kernel call, from the pool that baseline code keeps.
template <class T> class Scratch {
 public:
  explicit Scratch(Size count) : data_(static_cast<T*>(acquire_memory(count * sizeof(T)))) {}
  ~Scratch() { release_memory(data_); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  operator T*() const { return data_; }

 private:
  T* data_;
};
