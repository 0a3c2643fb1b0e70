// Subdivides moving points in place. PASS 0 applies the stencils, and pass 1 makes the normals.

layout(local_size_x = 64) in;

layout(std430, binding = 0) buffer Vertices { float words[]; };
layout(location = 0) uniform uint count;
layout(location = 1) uniform uvec2 vertices;  // the word of the first, and the words in each
layout(location = 2) uniform uvec3 tables;    // the words of the starts, their lists, and the cage

uint word_of(uint vertex) { return vertices.x + vertex * vertices.y; }

vec3 position_of(uint vertex) {
  uint word = word_of(vertex);
  return vec3(words[word], words[word + 1u], words[word + 2u]);
}

void main() {
  uint vertex = gl_GlobalInvocationID.x + gl_GlobalInvocationID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x;
  if (vertex >= count) return;
  uint end = word_at(resident, tables.x + vertex + 1u);
  vec3 sum = vec3(0);
#if PASS == 1
  vec3 center = position_of(vertex);
#endif
  for (uint at = word_at(resident, tables.x + vertex); at < end; ++at) {
    uvec2 pair = pair_at(resident, tables.y + 2u * at);
#if PASS == 0
    sum += uintBitsToFloat(texel_at(resident, (tables.z >> 2) + pair.x).xyz) * uintBitsToFloat(pair.y);
#else
    sum += cross(position_of(pair.x) - center, position_of(pair.y) - center);
#endif
  }
#if PASS == 1
  float largest = max(max(abs(sum.x), abs(sum.y)), abs(sum.z));
  sum = largest > 1e-36 ? normalize(sum / largest) : vec3(0, 1, 0);
#endif
  uint word = word_of(vertex) + 3u * uint(PASS);
  words[word] = sum.x;
  words[word + 1u] = sum.y;
  words[word + 2u] = sum.z;
}
