// Takes a vertex to the world. placer.cpp does the same for merged meshes, to the same bits.

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec3 color;
layout(location = 3) in vec2 uv;
// Of the record.
layout(location = 4) in vec4 rows[3];
layout(location = 7) in vec4 record_color;  // and 1 if it is mirrored
layout(location = 8) in uvec2 record;  // its coordinate, and its instance

#if PER_FACE || PATCHES
out Whole WHOLE result;
#else
out SHADED result;
#endif
#if CORNER_NORMALS
out mat3 normal_matrix;
#endif

vec3 column(int c) { return vec3(rows[0][c], rows[1][c], rows[2][c]); }

vec3 exact_cross(vec3 a, vec3 b) {
  precise vec3 product = a.yzx * b.zxy - a.zxy * b.yzx;
  return product;
}

vec3 exact_times(mat3 m, vec3 v) {
  precise vec3 product = m[0] * v.x + m[1] * v.y + m[2] * v.z;
  return product;
}

void main() {
  mat3 axes = mat3(column(0), column(1), column(2));
  precise vec3 world = exact_times(axes, position) + column(3);
#if LINES
  const float side = 1;
#else
  float side = 1 - 2 * record_color.a;
  axes = mat3(exact_cross(axes[1], axes[2]), exact_cross(axes[2], axes[0]),
              exact_cross(axes[0], axes[1]));
#endif

#if PER_FACE || PATCHES
  result.world = world;
  result.plain = position.xy;
  result.record = record;
#else
  gl_Position = project(world);
#if TEXTURE
  result.image = image_at(texel_at(resident, record.x), 0u);
#endif
#if PICK
  result.instance = record.y;
#endif
#endif

#if COLORS
  result.color = record_color.rgb * color;
#else
  result.color = record_color.rgb;
#endif
#if NORMALS
  result.normal = turn_to_camera(exact_times(axes, normal * side));
#elif CORNER_NORMALS
  normal_matrix = axes * side;
#elif PATCHES
  result.normal = vec3(side);
#endif
#if UVS
  result.uv = uv;
#endif
}
