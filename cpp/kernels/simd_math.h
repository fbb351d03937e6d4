// Elementary functions on vectors. Angles are in turns, so that wrapping is one rounding.
#pragma once

JV_INLINE Floats absolute(Floats x) { return (Floats)((Ints)x & 0x7fffffff); }

JV_INLINE Floats square_root(Floats x) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_ps(0xffff, x);
#elif defined(__AVX2__)
  return _mm256_sqrt_ps(x);
#else
  JV_UNROLL
  for (int i = 0; i < kLanes; ++i) x[i] = __builtin_sqrtf(x[i]);
  return x;
#endif
}

// To the nearest integer, for |x| < 2^22.
JV_INLINE Floats nearest(Floats x) {
  constexpr float kNoFractionBits = 12582912.0f;
  return (x + kNoFractionBits) - kNoFractionBits;
}
JV_INLINE Floats wrap_turns(Floats x) { return x - nearest(x); }

template <int N> JV_INLINE Floats horner(Floats x, const float* lowest_first) {
  Floats y = splat(lowest_first[N - 1]);
  JV_UNROLL
  for (int i = N - 2; i >= 0; --i) y = y * x + lowest_first[i];
  return y;
}

struct Complex {  // one number per lane
  Floats re, im;
};
JV_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
JV_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
JV_INLINE Complex operator*(Complex a, float b) { return {a.re * b, a.im * b}; }
JV_INLINE Complex operator*(Complex a, Complex b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
JV_INLINE Complex conjugate(Complex a) { return {a.re, -a.im}; }
JV_INLINE Floats norm(Complex a) { return a.re * a.re + a.im * a.im; }

// exp(2 pi i turns). These polynomials are least-squares fits at Chebyshev nodes.
JV_INLINE Complex rotation(Floats turns) {
  constexpr float kSin[] = {6.28318279f,  -41.3414194f, 81.5961388f,
                            -76.5796879f, 41.2037436f,  -12.2688599f};
  constexpr float kCos[] = {1.0f,        -19.7392057f, 64.9391567f, -85.4506773f,
                            60.1712161f, -25.9790717f, 6.54277809f};
  const Floats x = wrap_turns(turns), square = x * x;
  return {horner<7>(square, kCos), x * horner<6>(square, kSin)};
}

JV_INLINE Floats fixed_to_turns(Unsigneds phase) { return to_floats((Ints)phase) * 0x1p-32f; }

// The angle of z in [-1/2, 1/2] turns, within 3e-7; 0 for z = 0.
JV_INLINE Floats argument(Complex z) {
  constexpr float kAtan[] = {0.159150883f,   -0.0529298915f, 0.0307543519f,
                             -0.0184189127f, 0.00826818398f, -0.00182484029f};
  const Floats x = absolute(z.re), y = absolute(z.im);
  const Floats ratio = lesser(x, y) / greater(greater(x, y), splat(1e-37f));
  Floats angle = ratio * horner<6>(ratio * ratio, kAtan);
  angle = y > x ? 0.25f - angle : angle;
  angle = z.re < 0 ? 0.5f - angle : angle;
  return (Floats)((Ints)angle | ((Ints)z.im & INT32_MIN));
}

// e^x for x < 88.
JV_INLINE Floats exponential(Floats x) {
  constexpr float kExp2[] = {1.0f,          0.693147207f,   0.240222281f,
                             0.0555032721f, 0.00967217174f, 0.00134004322f};
  const Floats power = greater(x * 1.44269504f, splat(-100.0f)), whole = nearest(power);
  return horner<6>(power - whole, kExp2) * (Floats)((truncate(whole) + 127) << 23);
}
