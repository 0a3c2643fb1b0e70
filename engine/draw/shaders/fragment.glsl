// A sun over the viewer's shoulder, light from the sky, a little from the eye, and haze.

in SHADED shaded;

#if PICK
layout(location = 0) uniform uint mesh;
layout(location = 0) out uvec2 picked;

void main() { picked = uvec2(mesh + 1u, shaded.instance); }
#else
layout(location = 0) out vec4 pixel;

#if TEXTURE
const uvec2 kRepeat = uvec2(0), kClamp = uvec2(1), kMirror = uvec2(2);

// Bilinear within the nearest mipmap. See texture_pack.h.
vec3 texture_color() {
  vec2 along_x = dFdx(shaded.uv), along_y = dFdy(shaded.uv);
  if (shaded.image.y == 0u) return vec3(1);
  uint start = shaded.image.x;
  uvec4 header = texel_at(streamed, start >> 2);
  uint number = PTEX == 1 ? min(shaded.image.z, header.x - 1u) : 0u;
  uvec4 image = texel_at(streamed, (start >> 2) + 1u + number);
  along_x *= vec2(image.xy);
  along_y *= vec2(image.xy);
  float footprint = max(max(dot(along_x, along_x), dot(along_y, along_y)), 1);
  uint level = min(uint(0.5 * log2(footprint) + 0.25), image.z - 1u);
  uint first = start + word_at(streamed, start + image.w + level);

  ivec2 size = ivec2(max(image.xy >> level, uvec2(1)));
  uvec2 wraps = PTEX == 1 ? kClamp : header.yz;
  bvec2 repeats = equal(wraps, kRepeat);
  vec2 uv = mix(clamp(shaded.uv, 0, 1), fract(shaded.uv), repeats);
  uv = mix(uv, 1 - abs(2 * fract(shaded.uv / 2) - 1), equal(wraps, kMirror));
  vec2 at = uv * vec2(size) - 0.5;
  ivec2 low = clamp(ivec2(floor(at)), ivec2(-1), size - 1), high = low + 1;
  ivec2 before_first = mix(ivec2(0), size - 1, repeats);
  low = mix(low, before_first, lessThan(low, ivec2(0)));
  high = mix(high, size - 1 - before_first, equal(high, size));
#define TEXEL(column, row) unpackUnorm4x8(word_at(streamed, first + uint(row * size.x + column))).rgb
  vec2 blend = fract(at);
  return mix(mix(TEXEL(low.x, low.y), TEXEL(high.x, low.y), blend.x),
             mix(TEXEL(low.x, high.y), TEXEL(high.x, high.y), blend.x), blend.y);
}
#endif

vec3 unit(vec3 v) { return v * inversesqrt(max(dot(v, v), 1e-36)); }

// In the camera's space, where z is ahead. The software driver pays for every uniform and division.
float light() {
  const vec3 kSun = normalize(vec3(-0.6, -0.64, -0.67));
  vec2 offset = gl_FragCoord.xy - view.middle;
#if POINTS || (!SMOOTH && !FILLED)
  return 0.9;
#elif LINES
  // A hair is lit by how squarely the light crosses it.
  float along = dot(unit(shaded.normal), kSun);
  return 0.9 - 0.7 * along * along;
#else
#if SMOOTH
  // A normal that faces away is mirrored, which lights both sides with no edge at the silhouette.
  vec3 ray = vec3(offset, view.focal_pixels);
  vec3 normal = unit(shaded.normal - 2 * max(dot(shaded.normal, ray), 0) / dot(ray, ray) * ray);
#else
  // One over the depth is linear across a facet, and its coefficients are the facet's normal.
  vec2 tilt = vec2(dFdx(gl_FragCoord.w), dFdy(gl_FragCoord.w));
  vec3 normal = -unit(vec3(tilt * view.focal_pixels, gl_FragCoord.w - dot(tilt, offset)));
#endif
  return 0.75 * max(dot(normal, kSun), 0) + 0.17 - 0.1 * normal.y + 0.12 * abs(normal.z);
#endif
}

void main() {
  // Shade is a little blue, and sunlight a little warm.
  vec3 color = shaded.color * (sqrt(light()) * vec3(1.07, 1, 0.87) + vec3(-0.05, 0, 0.09));
#if TEXTURE
  color *= texture_color();
#endif
  float near = gl_FragCoord.w * gl_FragCoord.w;
  pixel = vec4(mix(view.backdrop, color, near / (near + view.haze)), 1);
}
#endif
