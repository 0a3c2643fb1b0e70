"""Run by Blender: makes an animated Rigify character with a skinned mesh and a dependency cycle."""

import addon_utils
import bpy

addon_utils.enable("rigify", default_set=True)
for thing in list(bpy.data.objects):
    bpy.data.objects.remove(thing)
bpy.ops.object.armature_basic_human_metarig_add()
bpy.ops.pose.rigify_generate()
rig = bpy.data.objects["rig"]
for name in ("torso", "hand_ik.L", "foot_ik.R"):
    for frame in (1, 24):
        rig.pose.bones[name].location.z = frame / 200
        rig.pose.bones[name].keyframe_insert("location", frame=frame)

bpy.ops.object.mode_set(mode="OBJECT")
bpy.ops.mesh.primitive_uv_sphere_add(segments=96, ring_count=64)
body = bpy.context.object
body.name = 'Körper_"1"'
body.vertex_groups.new(name="DEF-spine").add(range(len(body.data.vertices)), 1, "REPLACE")
body.modifiers.new("skin", "ARMATURE").object = rig

pair = [bpy.data.objects.new(name, None) for name in ("hen", "egg")]
for one, other in (pair, pair[::-1]):
    bpy.context.scene.collection.objects.link(one)
    one.constraints.new("COPY_LOCATION").target = other
