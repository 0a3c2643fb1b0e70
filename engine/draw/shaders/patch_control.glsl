// Splits each edge of a patch by its length on screen. An edge that meets two finer patches is
// split as they split their own, so that no crack opens.

layout(vertices = 20) out;

in Whole WHOLE points[];
out Control WHOLE controls[];
out vec3 rim[];  // the first eight: corners and middles of edges, in turn round the patch
patch out vec2 plain;
patch out vec4 first_halves;
patch out vec4 segments;

const float kSegmentPixels = 6, kMostSegments = 32;

float segments_between(vec3 a, vec3 b) {
  float away = max(distance((a + b) / 2, view.eye), view.near);
  return clamp(ceil(distance(a, b) * view.focal_pixels / away / kSegmentPixels), 1, kMostSegments);
}

void main() {
  controls[gl_InvocationID].world = points[gl_InvocationID].world;
  controls[gl_InvocationID].color = points[gl_InvocationID].color;
  controls[gl_InvocationID].normal = points[gl_InvocationID].normal;
  controls[gl_InvocationID].record = points[gl_InvocationID].record;
#if UVS
  controls[gl_InvocationID].uv = points[gl_InvocationID].uv;
#endif
  uint bits = uint(points[20].plain.y);
  // Round the square, in halves of an edge.
  float turn = float(gl_InvocationID % 8) / 2;
  find_weights(vec2(clamp(1.5 - abs(turn - 1.5), 0, 1), clamp(1.5 - abs(turn - 2.5), 0, 1)), bits);
  vec3 point = vec3(0);
  for (int i = 0; i < 20; ++i) point += weights[i].x * points[i].world;
  rim[gl_InvocationID] = point;
  barrier();
  if (gl_InvocationID != 0) return;

  vec4 firsts, counts;
  for (int edge = 0; edge < 4; ++edge) {
    // From the end where u or v is 0.
    vec3 low = rim[edge < 2 ? 2 * edge : (2 * edge + 2) % 8], middle = rim[2 * edge + 1];
    vec3 high = rim[edge < 2 ? 2 * edge + 2 : 2 * edge];
    bool split = (bits & (16u << edge)) != 0u;
    counts[edge] = split ? segments_between(low, middle) + segments_between(middle, high)
                         : segments_between(low, high);
    firsts[edge] = split ? segments_between(low, middle) : counts[edge] / 2;
  }
  plain = points[20].plain.xy;
  first_halves = firsts;
  segments = counts;
  gl_TessLevelOuter[0] = counts[3];
  gl_TessLevelOuter[1] = counts[0];
  gl_TessLevelOuter[2] = counts[1];
  gl_TessLevelOuter[3] = counts[2];
  gl_TessLevelInner[0] = max(counts[0], counts[2]);
  gl_TessLevelInner[1] = max(counts[1], counts[3]);
}
