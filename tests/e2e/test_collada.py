"""A small COLLADA character: a morph under a skin, in centimetres, with Z up and two materials."""

import unittest

from scene_support import SceneTest


def source(name, values, params):
    kind, tag = ("name", "Name_array") if isinstance(values[0], str) else ("float", "float_array")
    stride = 16 if params == ["TRANSFORM"] else len(params)
    kind = "float4x4" if stride == 16 else kind
    return (f'<source id="{name}"><{tag} id="{name}-array" count="{len(values)}">'
            f'{" ".join(map(str, values))}</{tag}><technique_common>'
            f'<accessor source="#{name}-array" count="{len(values) // stride}" stride="{stride}">'
            + "".join(f'<param name="{param}" type="{kind}"/>' for param in params)
            + "</accessor></technique_common></source>\n")


def geometry(name, positions):
    faces = "".join(
        f'<triangles material="{material}" count="1">'
        f'<input semantic="VERTEX" source="#{name}-vertices" offset="0"/>'
        f'<input semantic="COLOR" source="#{name}-colors" offset="1" set="0"/>'
        f"<p>{corners}</p></triangles>"
        for material, corners in [("red", "0 0 1 0 2 0"), ("blue", "3 0 2 0 1 0")])
    return (f'<geometry id="{name}"><mesh>{source(f"{name}-points", positions, list("XYZ"))}'
            f'{source(f"{name}-colors", [1, 1, 1], list("RGB"))}<vertices id="{name}-vertices">'
            f'<input semantic="POSITION" source="#{name}-points"/></vertices>{faces}'
            "</mesh></geometry>\n")


def animation(name, target, times, values):
    return (f'<animation id="{name}">{source(f"{name}-in", times, ["TIME"])}'
            f'{source(f"{name}-out", values, ["X"])}'
            f'{source(f"{name}-kinds", ["LINEAR"] * len(times), ["INTERPOLATION"])}'
            f'<sampler id="{name}-sampler"><input semantic="INPUT" source="#{name}-in"/>'
            f'<input semantic="OUTPUT" source="#{name}-out"/>'
            f'<input semantic="INTERPOLATION" source="#{name}-kinds"/></sampler>'
            f'<channel source="#{name}-sampler" target="{target}"/></animation>\n')


IDENTITY = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]
CHARACTER = f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA version="1.4.1">
<asset><unit name="centimeter" meter="0.01"/><up_axis>Z_UP</up_axis></asset>
<library_geometries>
{geometry("body", [0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 0])}
{geometry("smile", [0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 8])}
</library_geometries>
<library_controllers>
<controller id="morph"><morph source="#body" method="NORMALIZED">
{source("targets", ["smile"], ["IDREF"])}{source("amounts", [0.25], ["MORPH_WEIGHT"])}
<targets><input semantic="MORPH_TARGET" source="#targets"/>
<input semantic="MORPH_WEIGHT" source="#amounts"/></targets></morph></controller>
<controller id="skin"><skin source="#morph">
<bind_shape_matrix>1 0 0 10 0 1 0 0 0 0 1 0 0 0 0 1</bind_shape_matrix>
{source("joints", ["hip", "knee"], ["JOINT"])}{source("binds", IDENTITY * 2, ["TRANSFORM"])}
{source("weights", [1, 0.5], ["WEIGHT"])}
<joints><input semantic="JOINT" source="#joints"/>
<input semantic="INV_BIND_MATRIX" source="#binds"/></joints>
<vertex_weights count="4"><input semantic="JOINT" source="#joints" offset="0"/>
<input semantic="WEIGHT" source="#weights" offset="1"/>
<vcount>1 2 1 1</vcount><v>0 0 0 1 1 1 1 0 0 0</v></vertex_weights></skin></controller>
</library_controllers>
<library_animations>
{animation("forward", "rig-knee/move.X", [0, 1], [0, 4])}
{animation("upward", "rig-knee/move.Z", [0, 2], [0, 4])}
{animation("grin", "amounts(0)", [0, 1], [0, 1])}
</library_animations>
<library_visual_scenes><visual_scene id="scene">
<node id="rig-hip" sid="hip" type="JOINT">
<node id="rig-knee" sid="knee" type="JOINT"><translate sid="move">0 0 0</translate></node></node>
<node id="character"><instance_controller url="#skin"><skeleton>#rig-hip</skeleton>
</instance_controller></node>
</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#scene"/></scene>
</COLLADA>
"""
HALFWAY = [(10, 0, 0), (12, 0, 0.5), (12, 1, 1), (11, 1, 4)]


class ColladaTest(SceneTest):
    def test_the_unanimated_scene_has_the_files_own_weights_axes_and_units(self):
        self.assert_points(self.save("rig.dae", CHARACTER),
                           [(10, 0, 0), (11, 0, 0), (10, 1, 0), (11, 1, 2)])

    def test_all_channels_play_together(self):
        self.assert_points(self.save("rig.dae", CHARACTER), HALFWAY, "--time", 0.5)

    def test_curved_keys_are_named(self):
        self.save("rig.dae", CHARACTER.replace("LINEAR", "BEZIER", 1))
        self.assert_points("rig.dae", HALFWAY, "--time", 0.5, warning="rig-knee/move.X")

    def test_any_spelling_works(self):
        self.assert_any_spelling_works(CHARACTER, "dae")
        self.save("wide.dae", CHARACTER.replace("utf-8", "utf-16").encode("utf-16"))
        self.assert_points("wide.dae", HALFWAY, "--time", 0.5)

    def test_damaged_files_are_refused(self):
        for damaged, saying in [
                (CHARACTER[:2000], "at line"), (CHARACTER.replace("3 0 2 0", "9 0 2 0"), "index"),
                (CHARACTER.replace("0 1 0 1 1 8", "0 1 0"), "float_array"),
                (CHARACTER.replace(geometry("smile", [0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 8]),
                                   geometry("smile", [0] * 15)), "morph target 'smile'")]:
            self.refused("inspect", self.save("bad.dae", damaged), saying=["bad.dae", saying])


if __name__ == "__main__":
    unittest.main()
