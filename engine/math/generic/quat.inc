// Rotations as unit quaternions, stored x, y, z, w.

template <class F>
struct QuatT {
  F x, y, z, w;

  Vec3T<F> vector() const { return {x, y, z}; }

  QuatT operator+(const QuatT& b) const { return {x + b.x, y + b.y, z + b.z, w + b.w}; }
  QuatT operator*(F s) const { return {x * s, y * s, z * s, w * s}; }
  // The rotation b followed by this one.
  QuatT operator*(const QuatT& b) const {
    const Vec3T<F> v = b.vector() * w + vector() * b.w + cross(vector(), b.vector());
    return {v.x, v.y, v.z, w * b.w - dot(vector(), b.vector())};
  }
};

template <class F>
inline F dot(const QuatT<F>& a, const QuatT<F>& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

template <class F>
inline QuatT<F> conjugate(const QuatT<F>& q) {
  return {-q.x, -q.y, -q.z, q.w};
}

template <class F>
inline QuatT<F> normalize(const QuatT<F>& q) {
  return q * (1.0f / sqrt(max(dot(q, q), F(kTiny))));
}

template <class Mask, class F>
inline QuatT<F> select(Mask condition, const QuatT<F>& yes, const QuatT<F>& no) {
  return {select(condition, yes.x, no.x), select(condition, yes.y, no.y),
          select(condition, yes.z, no.z), select(condition, yes.w, no.w)};
}

template <class F>
inline QuatT<F> axis_angle(const Vec3T<F>& unit_axis, F radians) {
  const SinCos<F> half = sin_cos(radians * 0.5f);
  return {unit_axis.x * half.sin, unit_axis.y * half.sin, unit_axis.z * half.sin, half.cos};
}

template <class F>
inline Vec3T<F> rotate(const QuatT<F>& q, const Vec3T<F>& v) {
  const Vec3T<F> twice = cross(q.vector(), v) * F(2);
  return v + twice * q.w + cross(q.vector(), twice);
}

// From a to b at constant speed, the short way round.
template <class F>
inline QuatT<F> slerp(const QuatT<F>& a, const QuatT<F>& b, F t) {
  const F side = select(dot(a, b) < F(0), F(-1), F(1));
  const F cosine = dot(a, b) * side;
  // The floor on the sine turns the formula into a straight blend for nearly equal rotations.
  const F sine = sqrt(max(1.0f - cosine * cosine, F(1e-8f)));
  const SinCos<F> part = sin_cos(t * arctan2(sine, cosine));
  return normalize(a * (part.cos * sine - part.sin * cosine) + b * (part.sin * side));
}
