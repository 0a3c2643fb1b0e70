// Gives a triangle its uniform and face-varying attributes.

layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;

in Whole WHOLE corners[];
#if CORNER_NORMALS
in mat3 normal_matrix[];
#endif
out SHADED result;

void main() {
  Face face = face_at(corners[0].record.x, uint(gl_PrimitiveIDIn), 3u);
  for (int i = 0; i < 3; ++i) {
    Corner corner = corner_at(face, uint(i));
    gl_Position = project(corners[i].world);
    result.color = corners[i].color * corner.color;
#if CORNER_NORMALS
    result.normal = turn_to_camera(normal_matrix[0] * corner.normal);
#elif NORMALS
    result.normal = corners[i].normal;
#endif
#if TEXTURE
    result.uv = CORNER_UVS == 1 ? corner.uv : corners[i].uv;
    result.image = face.image;
#endif
#if PICK
    result.instance = corners[0].record.y;
#endif
    EmitVertex();
  }
}
