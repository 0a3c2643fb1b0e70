// 3x4 matrices. Points are columns, so world = parent * local. In memory a matrix is its three
// rows of four floats, the last of each row being the translation.

template <class F>
struct AffineT {
  std::array<std::array<F, 4>, 3> m;

  static AffineT from_columns(const Vec3T<F>& x, const Vec3T<F>& y, const Vec3T<F>& z,
                              const Vec3T<F>& origin) {
    return {{{{x.x, y.x, z.x, origin.x}, {x.y, y.y, z.y, origin.y}, {x.z, y.z, z.z, origin.z}}}};
  }
  static AffineT translation(const Vec3T<F>& by) {
    return from_columns({F(1), F(0), F(0)}, {F(0), F(1), F(0)}, {F(0), F(0), F(1)}, by);
  }
  static AffineT identity() { return translation({F(0), F(0), F(0)}); }

  Vec3T<F> column(int c) const { return {m[0][c], m[1][c], m[2][c]}; }
  Vec3T<F> origin() const { return column(3); }
  void set_column(int c, const Vec3T<F>& v) {
    m[0][c] = v.x;
    m[1][c] = v.y;
    m[2][c] = v.z;
  }
};

template <class F>
inline Vec3T<F> transform_vector(const AffineT<F>& a, const Vec3T<F>& v) {
  return a.column(0) * v.x + a.column(1) * v.y + a.column(2) * v.z;
}

template <class F>
inline Vec3T<F> transform_point(const AffineT<F>& a, const Vec3T<F>& p) {
  return transform_vector(a, p) + a.origin();
}

template <class F>
inline AffineT<F> operator*(const AffineT<F>& a, const AffineT<F>& b) {
  return AffineT<F>::from_columns(transform_vector(a, b.column(0)),
                                  transform_vector(a, b.column(1)),
                                  transform_vector(a, b.column(2)), transform_point(a, b.origin()));
}

template <class F>
inline F determinant(const AffineT<F>& a) {
  return dot(a.column(0), cross(a.column(1), a.column(2)));
}

// A singular matrix gives zeros.
template <class F>
inline AffineT<F> inverse(const AffineT<F>& a) {
  const F det = determinant(a);
  const F scale = select(abs(det) > F(kTiny), 1.0f / det, F(0));
  const auto row = [&](const Vec3T<F>& u, const Vec3T<F>& v) -> std::array<F, 4> {
    const Vec3T<F> r = cross(u, v) * scale;
    return {r.x, r.y, r.z, -dot(r, a.origin())};
  };
  return {{{row(a.column(1), a.column(2)), row(a.column(2), a.column(0)),
            row(a.column(0), a.column(1))}}};
}

template <class F>
inline AffineT<F> rigid(const QuatT<F>& q, const Vec3T<F>& origin) {
  const F x2 = q.x + q.x, y2 = q.y + q.y, z2 = q.z + q.z;
  const F xx = q.x * x2, yy = q.y * y2, zz = q.z * z2;
  const F xy = q.x * y2, xz = q.x * z2, yz = q.y * z2;
  const F wx = q.w * x2, wy = q.w * y2, wz = q.w * z2;
  return AffineT<F>::from_columns({1.0f - (yy + zz), xy + wz, xz - wy},
                                  {xy - wz, 1.0f - (xx + zz), yz + wx},
                                  {xz + wy, yz - wx, 1.0f - (xx + yy)}, origin);
}

// Scale first, then rotation, then translation.
template <class F>
struct TrsT {
  Vec3T<F> translation;
  QuatT<F> rotation;
  Vec3T<F> scale;
};

template <class F>
inline AffineT<F> compose(const TrsT<F>& trs) {
  const AffineT<F> r = rigid(trs.rotation, trs.translation);
  return AffineT<F>::from_columns(r.column(0) * trs.scale.x, r.column(1) * trs.scale.y,
                                  r.column(2) * trs.scale.z, trs.translation);
}

// The rotation whose matrix has the unit, right-handed columns x, y and z.
template <class F>
inline QuatT<F> rotation_of(const Vec3T<F>& x, const Vec3T<F>& y, const Vec3T<F>& z) {
  // Four multiples of the answer; the one built on the largest component keeps its precision.
  const QuatT<F> by_x{1.0f + x.x - y.y - z.z, x.y + y.x, z.x + x.z, y.z - z.y};
  const QuatT<F> by_y{by_x.y, 1.0f - x.x + y.y - z.z, y.z + z.y, z.x - x.z};
  const QuatT<F> by_z{by_x.z, by_y.z, 1.0f - x.x - y.y + z.z, x.y - y.x};
  const QuatT<F> by_w{by_x.w, by_y.w, by_z.w, 1.0f + x.x + y.y + z.z};
  return normalize(
      select(z.z < F(0), select(x.x > y.y, by_x, by_y), select(x.x < -y.y, by_z, by_w)));
}

// Shear is not represented. A mirror shows as a negative x scale.
template <class F>
inline TrsT<F> decompose(const AffineT<F>& a) {
  const auto size = [&](int c) { return sqrt(max(dot(a.column(c), a.column(c)), F(kTiny))); };
  const Vec3T<F> scale{select(determinant(a) < F(0), -size(0), size(0)), size(1), size(2)};
  return {a.origin(),
          rotation_of(a.column(0) * (1.0f / scale.x), a.column(1) * (1.0f / scale.y),
                      a.column(2) * (1.0f / scale.z)),
          scale};
}

// A rigid frame at `origin` whose x axis is along `aim` and whose y axis leans towards `up`.
template <class F>
inline AffineT<F> aim_frame(const Vec3T<F>& origin, const Vec3T<F>& aim, const Vec3T<F>& up) {
  const Vec3T<F> x = normalize(aim);
  const Vec3T<F> z = normalize(cross(x, up));
  return AffineT<F>::from_columns(x, cross(z, x), z, origin);
}
