// Points and directions.

template <class F>
struct Vec3T {
  F x, y, z;

  Vec3T operator+(const Vec3T& b) const { return {x + b.x, y + b.y, z + b.z}; }
  Vec3T operator-(const Vec3T& b) const { return {x - b.x, y - b.y, z - b.z}; }
  Vec3T operator-() const { return {-x, -y, -z}; }
  Vec3T operator*(F s) const { return {x * s, y * s, z * s}; }
};

template <class F>
inline F dot(const Vec3T<F>& a, const Vec3T<F>& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

template <class F>
inline Vec3T<F> cross(const Vec3T<F>& a, const Vec3T<F>& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

template <class F>
inline F length(const Vec3T<F>& a) {
  return sqrt(dot(a, a));
}

// A zero vector stays zero.
template <class F>
inline Vec3T<F> normalize(const Vec3T<F>& a) {
  return a * (1.0f / sqrt(max(dot(a, a), F(kTiny))));
}

template <class F>
inline Vec3T<F> lerp(const Vec3T<F>& a, const Vec3T<F>& b, F t) {
  return a + (b - a) * t;
}

template <class Mask, class F>
inline Vec3T<F> select(Mask condition, const Vec3T<F>& yes, const Vec3T<F>& no) {
  return {select(condition, yes.x, no.x), select(condition, yes.y, no.y),
          select(condition, yes.z, no.z)};
}
