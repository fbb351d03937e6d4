// Fourier transforms with a whole sequence in each lane, in place and by decimation in time:
//
//   out[k] = sum over n of in[n] exp(+2 pi i n k / length)
//
// in[n] must stand at Fourier::slot[n]; out[k] then stands at k. Callers move their data anyway,
// so that order costs nothing.
#pragma once

JV_INLINE Complex times_i(Complex a) { return {-a.im, a.re}; }

template <int N> JV_INLINE void butterfly(Complex (&v)[N]);

// Of length A B. Coprime factors need no twiddles (Good and Thomas); the others are 8 and 16.
template <int A, int B> JV_INLINE void compound_butterfly(Complex (&v)[A * B]) {
  constexpr bool kCoprime = B % 2;
  constexpr float kCos[] = {1,  0.92387953f,  0.70710678f,  0.38268343f,
                            0,  -0.38268343f, -0.70710678f, -0.92387953f,
                            -1, -0.92387953f};
  Complex inner[A][B];
  JV_UNROLL
  for (int b = 0; b < B; ++b) {
    Complex column[A];
    JV_UNROLL
    for (int a = 0; a < A; ++a) column[a] = v[(B * a + (kCoprime ? A : 1) * b) % (A * B)];
    butterfly(column);
    JV_UNROLL
    for (int a = 0; a < A; ++a) {
      const int sixteenths = kCoprime ? 0 : a * b * 16 / (A * B);
      const float sine = kCos[sixteenths < 4 ? 4 - sixteenths : sixteenths - 4];
      inner[a][b] = sixteenths == 0   ? column[a]
                    : sixteenths == 4 ? times_i(column[a])
                                      : column[a] * Complex{splat(kCos[sixteenths]), splat(sine)};
    }
  }
  JV_UNROLL
  for (int a = 0; a < A; ++a) butterfly(inner[a]);
  JV_UNROLL
  for (int k = 0; k < A * B; ++k) v[k] = inner[k % A][kCoprime ? k % B : k / A];
}

template <int N> JV_INLINE void butterfly(Complex (&v)[N]) {
  if constexpr (N == 2) {
    const Complex sum = v[0] + v[1];
    v[1] = v[0] - v[1], v[0] = sum;
  } else if constexpr (N == 3) {
    const Complex sum = v[1] + v[2], even = v[0] - sum * 0.5f, odd = times_i(v[1] - v[2]);
    v[0] = v[0] + sum, v[1] = even + odd * 0.8660254f, v[2] = even - odd * 0.8660254f;
  } else if constexpr (N == 4) {
    const Complex a = v[0] + v[2], b = v[0] - v[2], c = v[1] + v[3], d = times_i(v[1] - v[3]);
    v[0] = a + c, v[1] = b + d, v[2] = a - c, v[3] = b - d;
  } else if constexpr (N == 5) {
    constexpr float kCos1 = 0.30901699f, kCos2 = -0.80901699f, kSin1 = 0.95105652f,
                    kSin2 = 0.58778525f;
    const Complex a = v[1] + v[4], b = v[2] + v[3];
    const Complex c = times_i(v[1] - v[4]), d = times_i(v[2] - v[3]);
    const Complex even1 = v[0] + a * kCos1 + b * kCos2, odd1 = c * kSin1 + d * kSin2;
    const Complex even2 = v[0] + a * kCos2 + b * kCos1, odd2 = c * kSin2 - d * kSin1;
    v[0] = v[0] + a + b;
    v[1] = even1 + odd1, v[2] = even2 + odd2, v[3] = even2 - odd2, v[4] = even1 - odd1;
  } else if constexpr (N % 4) {
    compound_butterfly<2, N / 2>(v);
  } else {
    compound_butterfly<4, N / 4>(v);
  }
}

template <class F> JV_INLINE void with_radix(int radix, F&& f) {
  if (radix == 16) f(Constant<16>{});
  else with_constant<2, 6>(radix / 2, [&](auto half) { f(Constant<2 * half.value>{}); });
}

// The first pass, on the values that read(slot) gives.
template <class Read> JV_INLINE void begin_fourier(const Fourier& plan, Complex* data, Read read) {
  with_radix(plan.radix[0], [&](auto radix) {
    for (int first = 0; first < plan.length; first += radix.value) {
      Complex v[radix.value];
      JV_UNROLL
      for (int k = 0; k < radix.value; ++k) v[k] = read(first + k);
      butterfly(v);
      JV_UNROLL
      for (int k = 0; k < radix.value; ++k) data[first + k] = v[k];
    }
  });
}

void finish_fourier(const Fourier& plan, Complex* data) {
  const float* twiddles = plan.twiddles;
  Size span = plan.radix[0];
  for (int pass = 1; pass < plan.passes; span *= plan.radix[pass++])
    with_radix(plan.radix[pass], [&, span](auto radix) {
      for (Complex* block = data; block < data + plan.length; block += span * radix.value) {
        const float* twiddle = twiddles;
        for (Complex* at = block; at < block + span; ++at) {
          Complex v[radix.value] = {at[0]};
          JV_UNROLL
          for (int k = 1; k < radix.value; ++k, twiddle += 2)
            v[k] = at[k * span] * Complex{splat(twiddle[0]), splat(twiddle[1])};
          butterfly(v);
          JV_UNROLL
          for (int k = 0; k < radix.value; ++k) at[k * span] = v[k];
        }
      }
      twiddles += 2 * span * (radix.value - 1);
    });
}

void fourier(const Fourier& plan, Complex* data) {
  begin_fourier(plan, data, [data](int slot) { return data[slot]; });
  finish_fourier(plan, data);
}
