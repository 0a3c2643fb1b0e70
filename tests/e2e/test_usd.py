"""USD files, mostly small ones whose poses can be worked out by hand."""

import gzip
import os
import shlex
import shutil
import unittest
from pathlib import Path

from scene_support import SceneTest
from support import needs_samples

DATA = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
PYTHON = shutil.which(os.environ.get("RIGSCALE_USD_PYTHON") or f"{DATA}/rigscale/usd/bin/python")

HEADER = '#usda 1.0\n(\ndefaultPrim = "rig"\ntimeCodesPerSecond = 10\n)\n'
TRIANGLE = """
point3f[] points = [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
int[] faceVertexCounts = [3]
int[] faceVertexIndices = [0, 1, 2]
"""


def moved(x, y, z):
    return f"((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), ({x}, {y}, {z}, 1))"


def character(mesh):
    """In one second, joint b rises by 4 along z, and joint c makes a quarter turn about z."""
    return f"""{HEADER}
def SkelRoot "rig" (prepend apiSchemas = ["SkelBindingAPI"]) {{
    rel skel:skeleton = </rig/skeleton>
    def Skeleton "skeleton" (prepend apiSchemas = ["SkelBindingAPI"]) {{
        uniform token[] joints = ["a", "a/b", "a/c"]
        uniform matrix4d[] bindTransforms = [{moved(0, 0, 0)}, {moved(0, 2, 0)}, {moved(0, 0, 0)}]
        uniform matrix4d[] restTransforms = [{moved(0, 0, 0)}, {moved(0, 2, 0)}, {moved(0, 0, 0)}]
        rel skel:animationSource = </rig/motion>
    }}
    def SkelAnimation "motion" {{
        uniform token[] joints = ["a/c", "a/b"]
        float3[] translations.timeSamples = {{
            0: [(0, 0, 0), (0, 2, 0)], 10: [(0, 0, 0), (0, 2, 4)]}}
        quatf[] rotations.timeSamples = {{
            0: [(1, 0, 0, 0), (1, 0, 0, 0)], 10: [(0.7071068, 0, 0, 0.7071068), (1, 0, 0, 0)]}}
        half3[] scales = [(1, 1, 1), (1, 1, 1)]
        uniform token[] blendShapes = ["other", "smile"]
        float[] blendShapeWeights.timeSamples = {{0: [1, 0], 10: [1, 1]}}
    }}
    def Mesh "body" (prepend apiSchemas = ["SkelBindingAPI"]) {{
        {TRIANGLE}
        {mesh}
    }}
}}
"""


def influences(joints, weights, interpolation="vertex", size=1):
    metadata = f'(\ninterpolation = "{interpolation}"\nelementSize = {size}\n)'
    return (f"int[] primvars:skel:jointIndices = {joints} {metadata}\n"
            f"float[] primvars:skel:jointWeights = {weights} {metadata}\n")


SKINNED = character(influences([0, 1, 1], [1, 1, 1]))


@unittest.skipUnless(PYTHON, "no OpenUSD: run 'rigscale setup usd'")
class UsdTest(SceneTest):
    def assert_pose(self, text, time, points, **options):
        self.assert_points(self.save("rig.usda", text), points, "--time", time, **options)

    @needs_samples
    def test_samples_match_openusd(self):
        self.assert_matches_samples("usd", "*.json")

    def test_a_reordered_subset_of_joints_is_remapped(self):
        mesh = 'uniform token[] skel:joints = ["a/c", "a/b"]\n' + influences([0, 1, 0], [1, 1, 1])
        self.assert_pose(character(mesh), 1, [(0, 1, 0), (0, 1, 4), (0, 0, 1)])

    def test_a_rigid_binding_uses_the_bind_transform_and_not_the_meshs_own(self):
        mesh = f"""matrix4d primvars:skel:geomBindTransform = {moved(5, 0, 0)}
            double3 xformOp:translate = (0, 9, 0)
            uniform token[] xformOpOrder = ["xformOp:translate"]
            """
        self.assert_pose(character(mesh + influences([1], [1], "constant")), 0.5,
                         [(6, 0, 2), (5, 1, 2), (5, 0, 3)])
        self.assert_pose(character(mesh + influences([0, 1], [0.5, 0.5], "constant", 2)), 0.5,
                         [(6, 0, 1), (5, 1, 1), (5, 0, 2)])

    def test_dual_quaternions_keep_the_radius(self):
        mesh = ('uniform token primvars:skel:skinningMethod = "dualQuaternion"\n'
                + influences([0, 2] * 3, [0.5] * 6, size=2))
        side = 0.5 ** 0.5
        self.assert_pose(character(mesh), 1, [(side, side, 0), (-side, side, 0), (0, 0, 1)])

    def test_blend_shapes_pass_through_their_inbetweens(self):
        mesh = """uniform token[] skel:blendShapes = ["smile"]
            rel skel:blendShapeTargets = </rig/body/smile>
            def BlendShape "smile" {
                uniform vector3f[] offsets = [(2, 0, 0), (0, 0, 0)]
                uniform int[] pointIndices = [2, 0]
                uniform vector3f[] inbetweens:half = [(0, 4, 0), (0, 0, 2)] (weight = 0.5)
            }"""
        self.assert_pose(character(mesh), 0.75, [(1, 0, 1), (0, 1, 0), (1, 2, 1)])

    def test_animated_transforms_keep_whole_turns_and_shear(self):
        self.assert_pose(f"""{HEADER}def Mesh "rig" {{{TRIANGLE}
            float3 xformOp:scale = (2, 1, 1)
            float xformOp:rotateZ.timeSamples = {{0: 0, 80: 360}}
            uniform token[] xformOpOrder = ["xformOp:scale", "xformOp:rotateZ"]
            }}""", 1, [(2 ** 0.5, 0.5 ** 0.5, 0), (-2 ** 0.5, 0.5 ** 0.5, 0), (0, 0, 1)])

    def test_instances_of_a_referenced_character_keep_their_own_place_and_time(self):
        self.save("parts/skinned.usda", SKINNED)
        copies = "".join(f"""def "copy{x}" (
            instanceable = true
            references = @parts/skinned.usda@ (offset = {offset})
            ) {{
            double3 xformOp:translate = ({x}, 0, 0)
            uniform token[] xformOpOrder = ["xformOp:translate"]
            }}\n""" for x, offset in [(0, 0), (10, 5)])
        self.save("SHOT.USD.GZ", gzip.compress((HEADER + copies).encode()))
        self.assert_points("SHOT.USD.GZ", [(1, 0, 0), (0, 1, 4), (0, 0, 5),
                                           (11, 0, 0), (10, 1, 2), (10, 0, 3)], "--time", 1)
        self.refused("sweep", "SHOT.USD.GZ", "-o", "parts/skinned.usda", saying="skinned.usda")
        self.assertEqual((self.folder / "parts" / "skinned.usda").read_text(), SKINNED)

    def test_a_point_instancer_places_its_prototypes(self):
        self.assert_pose(f"""{HEADER}def PointInstancer "rig" {{
            rel prototypes = </rig/leaf>
            int[] protoIndices = [0, 0, 0]
            point3f[] positions = [(0, 0, 1), (0, 0, 2), (0, 0, 3)]
            int64[] invisibleIds = [1]
            def Mesh "leaf" {{{TRIANGLE}}}
            }}""", 0, [(1, 0, 1), (0, 1, 1), (0, 0, 2), (1, 0, 3), (0, 1, 3), (0, 0, 4)])

    def test_a_missing_layer_is_named(self):
        self.assert_pose(SKINNED + 'def "prop" (references = @gone.usda@) {}\n', 0,
                         [(1, 0, 0), (0, 1, 0), (0, 0, 1)], warning="gone.usda")

    def test_any_spelling_works(self):
        self.assert_any_spelling_works(SKINNED, "usda")

    def test_damaged_files_are_refused(self):
        for damaged, saying in [
                (SKINNED[:600], "OpenUSD cannot read"), ("PXR-USDC" + "x" * 200, "OpenUSD"),
                (HEADER, "no meshes"), (character(influences([0, 1, 7], [1, 1, 1])), "joint 7"),
                (SKINNED.replace("[0, 1, 2]", "[0, 1, 3]"), "a point that the mesh lacks")]:
            self.refused("inspect", self.save("bad.usd", damaged), saying=["bad.usd", saying])

    def test_a_rate_of_zero_in_any_layer_is_refused(self):
        for inner, outer, guilty in ((0, 10, "inner.usda"), (10, 0, "outer.usda")):
            self.save("inner.usda", SKINNED.replace("PerSecond = 10", f"PerSecond = {inner}"))
            stage = self.save("outer.usda", HEADER.replace(
                "PerSecond = 10", f"PerSecond = {outer}\nsubLayers = [@inner.usda@]"))
            for command in ("inspect", "play"):
                self.refused(command, stage, saying=f"0.0 in the layer '{guilty}'")

    def test_a_sweep_converts_once(self):
        counter = self.folder / "python"
        counter.write_text(f'#!/bin/sh\necho run >>runs\nexec {shlex.quote(PYTHON)} "$@"\n')
        counter.chmod(0o755)
        result = self.json("sweep", self.save("rig.usda", SKINNED), "--threads", 1, "--frames", 2,
                           "--repeats", 3, env={"RIGSCALE_USD_PYTHON": str(counter)})
        self.assertEqual(result["points"][0]["status"], "measured")
        self.assertEqual((self.folder / "runs").read_text(), "run\n")

    def test_setup_finds_what_is_installed(self):
        self.assertEqual(shutil.which(self.json("setup", "usd")["python"]), PYTHON)


class WithoutUsdTest(SceneTest):
    def setUp(self):
        super().setUp()
        self.bare = {"XDG_DATA_HOME": str(self.folder), "RIGSCALE_USD_PYTHON": "", "PATH": "/none"}

    def test_a_usd_file_says_how_to_add_openusd(self):
        for command in ("inspect", "sweep"):
            done = self.rigscale(command, self.save("rig.usda", SKINNED), status=3, env=self.bare)
            self.assertIn("rigscale setup usd", done.stderr)

    def test_setup_says_what_it_needs(self):
        self.assertIn("micromamba", self.rigscale("setup", "usd", status=3, env=self.bare).stderr)
        self.refused("setup", "maya", saying="'usd'")


if __name__ == "__main__":
    unittest.main()
