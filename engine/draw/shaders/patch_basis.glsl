// The weights of a patch's control points, in OpenSubdiv's order. Its edges, for the boundary and
// transition bits, are v = 0, u = 1, v = 1 and u = 0.

const uint kGregory = 256u;

// Of twenty points, in x, and their derivatives along u and v, in y and z.
vec3 weights[20];

// Values in the first column, derivatives in the second.
mat2x4 bezier(float t) {
  float s = 1 - t;
  return mat2x4(s * s * s, 3 * t * s * s, 3 * t * t * s, t * t * t,
                -3 * s * s, 3 * s * (s - 2 * t), 3 * t * (2 * s - t), 3 * t * t);
}

// A point beyond a boundary is the mirror image of the one inside it.
mat2x4 spline(float t, bool first_missing, bool last_missing) {
  float s = 1 - t;
  mat2x4 w = mat2x4(s * s * s, 4 + t * t * (3 * t - 6), 4 + s * s * (3 * s - 6), t * t * t,
                    -3 * s * s, t * (9 * t - 12), s * (12 - 9 * s), 3 * t * t) / 6;
  for (int c = 0; c < 2; ++c) {
    if (first_missing) w[c] += w[c].x * vec4(-1, 2, -1, 0);
    if (last_missing) w[c] += w[c].w * vec4(0, -1, 2, -1);
  }
  return w;
}

vec3 product(mat2x4 u, mat2x4 v, int column, int row) {
  return vec3(u[0][column] * v[0][row], u[1][column] * v[0][row], u[0][column] * v[1][row]);
}

float share_of(float a, float b) { return a + b > 0 ? a / (a + b) : 0.5; }

void find_weights(vec2 at, uint bits) {
  if ((bits & kGregory) == 0u) {
    mat2x4 u = spline(at.x, (bits & 8u) != 0u, (bits & 2u) != 0u);
    mat2x4 v = spline(at.y, (bits & 1u) != 0u, (bits & 4u) != 0u);
    for (int i = 0; i < 16; ++i) weights[i] = product(u, v, i % 4, i / 4);
    for (int i = 16; i < 20; ++i) weights[i] = vec3(0);
    return;
  }
  // Each corner has itself, a point on the next edge and on the one before, and two inside that
  // blend into one point of a Bezier patch.
  mat2x4 u = bezier(at.x), v = bezier(at.y);
  const ivec2 origins[4] = ivec2[](ivec2(0, 0), ivec2(3, 0), ivec2(3, 3), ivec2(0, 3));
  const ivec2 aheads[4] = ivec2[](ivec2(1, 0), ivec2(0, 1), ivec2(-1, 0), ivec2(0, -1));
  for (int c = 0; c < 4; ++c) {
    ivec2 origin = origins[c], ahead = aheads[c], behind = aheads[(c + 1) % 4];
    vec2 offset = at - vec2(origin) / 3;
    float blend = share_of(dot(offset, vec2(ahead)), dot(offset, vec2(behind)));
    vec3 inside = product(u, v, origin.x + ahead.x + behind.x, origin.y + ahead.y + behind.y);
    weights[5 * c] = product(u, v, origin.x, origin.y);
    weights[5 * c + 1] = product(u, v, origin.x + ahead.x, origin.y + ahead.y);
    weights[5 * c + 2] = product(u, v, origin.x + behind.x, origin.y + behind.y);
    weights[5 * c + 3] = inside * blend;
    weights[5 * c + 4] = inside * (1 - blend);
  }
}
