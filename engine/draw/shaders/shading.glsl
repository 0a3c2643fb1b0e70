// What the drawing stages hand to each other, and the drawing coordinate.

#define PER_CORNER (CORNER_NORMALS == 1 || CORNER_COLORS == 1 || CORNER_UVS == 1)
#define PER_FACE (FACE_COLORS == 1 || PER_CORNER)
#define SMOOTH (NORMALS == 1 || CORNER_NORMALS == 1 || PATCHES == 1)

#if SMOOTH
#define NORMAL_MEMBER vec3 normal;
#else
#define NORMAL_MEMBER
#endif
#if TEXTURE
#define TEXTURE_MEMBERS vec2 uv; flat uvec3 image;  // the slot's two words, and the image's number
#else
#define TEXTURE_MEMBERS
#endif
#if PICK
#define PICK_MEMBER flat uint instance;
#else
#define PICK_MEMBER
#endif

// To the fragment shader.
#define SHADED Shaded { vec3 color; NORMAL_MEMBER TEXTURE_MEMBERS PICK_MEMBER }
// To a stage that sees whole primitives. A patch's last vertex has its number and bits in `plain`,
// and the `normal` of its others is -1 if it is mirrored, or else 1.
#define WHOLE { vec3 world; vec2 plain; vec3 color; vec3 normal; vec2 uv; flat uvec2 record; }

// Depth is near / distance, which keeps its precision in a float. Rows run from the top.
vec4 project(vec3 world) {
  precise vec3 p = world - view.eye;
  return vec4(dot(view.right, p) * view.zoom_x, -dot(view.up, p) * view.zoom_y, view.near,
              dot(view.forward, p));
}

// To the camera's space: x to the right, y down and z ahead.
vec3 turn_to_camera(vec3 v) { return vec3(dot(view.right, v), -dot(view.up, v), dot(view.forward, v)); }

struct Face {
  vec3 color;
  uvec3 image;
  uint corners;  // the texel of its first one
};

struct Corner {
  vec3 normal, color;
  vec2 uv;
};

uvec3 image_at(uvec4 coordinate, uint number) {
  return uvec3(texel_at(resident, coordinate.w).xy, number);
}

Face face_at(uint coordinate_texel, uint primitive, uint corner_count) {
  uvec4 coordinate = texel_at(resident, coordinate_texel);
  Face face = Face(vec3(1), uvec3(0), (coordinate.z >> 2) + primitive * corner_count);
#if FACE_COLORS || PTEX
  uvec2 numbers = pair_at(geometry, coordinate.x + 2u * primitive);
#endif
#if FACE_COLORS
  face.color = unpackUnorm4x8(word_at(geometry, coordinate.y + numbers.x)).rgb;
#endif
#if PTEX
  face.image = image_at(coordinate, numbers.y);
#elif TEXTURE
  face.image = image_at(coordinate, 0u);
#endif
  return face;
}

Corner corner_at(Face face, uint number) {
  Corner corner = Corner(vec3(0), face.color, vec2(0));
#if PER_CORNER
  uvec4 texel = texel_at(geometry, face.corners + number);
  int bits = int(texel.x);
  corner.normal = vec3(bitfieldExtract(bits, 0, 10), bitfieldExtract(bits, 10, 10),
                       bitfieldExtract(bits, 20, 10)) / 511;
  corner.uv = uintBitsToFloat(texel.zw);
#endif
#if CORNER_COLORS
  corner.color = unpackUnorm4x8(texel.y).rgb;
#endif
  return corner;
}
