// Arithmetic and trigonometry on one number of type F, without branches.
// No function here tells -0 from +0, so kernels may drop terms that are zero.

inline constexpr float kPi = 3.14159265358979f;
// Squared lengths are kept above this, so that a degenerate input gives zeros rather than NaN.
inline constexpr float kTiny = 1e-30f;

inline float select(bool condition, float yes, float no) { return condition ? yes : no; }
inline float sqrt(float x) { return std::sqrt(x); }
inline float abs(float x) { return std::fabs(x); }

template <class F>
inline F min(F a, F b) {
  return select(a < b, a, b);
}

template <class F>
inline F max(F a, F b) {
  return select(a > b, a, b);
}

template <class F>
inline F clamp(F x, float low, float high) {
  return min(max(x, F(low)), F(high));
}

template <class F>
inline F lerp(F a, F b, F t) {
  return a + (b - a) * t;
}

// 0 at or below 0, 1 at or above 1, and level at both ends.
template <class F>
inline F smoothstep(F t) {
  t = clamp(t, 0, 1);
  return t * t * (3.0f - 2.0f * t);
}

// The nearest whole number, for |x| below 2^22: the addition pushes the fraction out.
template <class F>
inline F round_nearest(F x) {
  return (x + 12582912.0f) - 12582912.0f;
}

template <class F>
struct SinCos {
  F sin, cos;
};

// Within 3e-7 of the true values for angles up to a thousand radians.
template <class F>
inline SinCos<F> sin_cos(F radians) {
  const F half_turns = round_nearest(radians * (1 / kPi));
  // Pi in two parts, the first so short that its product is exact.
  const F r = (radians - half_turns * 3.140625f) - half_turns * 9.67653589793e-4f;
  const F sign = 1.0f - 2.0f * abs(half_turns - 2.0f * round_nearest(half_turns * 0.5f));
  const F q = r * r;
  const F sin_tail = 1 / 120.0f + q * (-1 / 5040.0f + q * (1 / 362880.0f + q * (-1 / 39916800.0f)));
  const F cos_tail = 1 / 40320.0f + q * (-1 / 3628800.0f + q * (1 / 479001600.0f));
  return {sign * (r + r * q * (-1 / 6.0f + q * sin_tail)),
          sign * (1.0f + q * (-0.5f + q * (1 / 24.0f + q * (-1 / 720.0f + q * cos_tail))))};
}

// The angle of (x, y) in (-pi, pi], within 5e-7; 0 at the origin.
template <class F>
inline F arctan2(F y, F x) {
  const F low = min(abs(x), abs(y));
  const F high = max(max(abs(x), abs(y)), F(kTiny));
  // Above tan(pi/8), measure from the diagonal, so that the series converges quickly.
  const auto steep = low > high * 0.41421356f;
  const F t = select(steep, low - high, low) / select(steep, low + high, high);
  const F q = t * t;
  const F tail = 1 / 9.0f + q * (-1 / 11.0f + q * (1 / 13.0f + q * (-1 / 15.0f)));
  F angle = t + t * q * (-1 / 3.0f + q * (1 / 5.0f + q * (-1 / 7.0f + q * tail)));
  angle = select(steep, angle + kPi / 4, angle);
  angle = select(abs(y) > abs(x), kPi / 2 - angle, angle);
  angle = select(x < F(0), kPi - angle, angle);
  return select(y < F(0), -angle, angle);
}
