// Evaluates the limit surface of a patch, with its attributes.

layout(quads, equal_spacing, ccw) in;

in Control WHOLE controls[];
patch in vec2 plain;
patch in vec4 first_halves;
patch in vec4 segments;
out SHADED result;

// Puts the edge's first segments in its first half, and the others in its second.
float along(float t, float first, float count) {
  float number = round(t * count);
  return number <= first ? number / first / 2 : 0.5 + (number - first) / (count - first) / 2;
}

void main() {
  vec2 at = gl_TessCoord.xy;
  if (at.y == 0) {
    at.x = along(at.x, first_halves[0], segments[0]);
  } else if (at.y == 1) {
    at.x = along(at.x, first_halves[2], segments[2]);
  } else if (at.x == 0) {
    at.y = along(at.y, first_halves[3], segments[3]);
  } else if (at.x == 1) {
    at.y = along(at.y, first_halves[1], segments[1]);
  }
  find_weights(at, uint(plain.y));
  vec3 origin = controls[5].world, color = vec3(0);
  mat3 surface = mat3(0);
  vec2 uv = vec2(0);
  for (int i = 0; i < 20; ++i) {
    surface += outerProduct(controls[i].world - origin, weights[i]);
#if COLORS
    color += weights[i].x * controls[i].color;
#endif
#if UVS
    uv += weights[i].x * controls[i].uv;
#endif
  }
  gl_Position = project(origin + surface[0]);
  result.normal = turn_to_camera(cross(surface[1], surface[2])) * controls[0].normal.x /
                  max(length(surface[1]) * length(surface[2]), 1e-30);
  result.color = COLORS == 1 ? color : controls[0].color;

#if PER_FACE || TEXTURE
  Face face = face_at(controls[0].record.x, uint(plain.x), 4u);
  Corner a = corner_at(face, 0u), b = corner_at(face, 1u), c = corner_at(face, 2u),
         d = corner_at(face, 3u);
  result.color *= mix(mix(a.color, b.color, at.x), mix(d.color, c.color, at.x), at.y);
#endif
#if TEXTURE
  result.uv = UVS == 1 ? uv : mix(mix(a.uv, b.uv, at.x), mix(d.uv, c.uv, at.x), at.y);
  result.image = face.image;
#endif
#if PICK
  result.instance = controls[0].record.y;
#endif
}
