"""scripts/export-blender.py in a real Blender, on a generated Rigify character."""

import json
import os
import re
import shutil
import subprocess
import unittest

from support import ROOT, CommandTest, validate

REQUIRED = "RIGSCALE_REQUIRE_BLENDER" in os.environ


@unittest.skipUnless(REQUIRED or shutil.which("blender"),
                     "no Blender: scripts/setup.sh blender installs it")
class BlenderTest(CommandTest):
    def test_a_rigify_character_goes_from_blender_to_a_sweep(self):
        done = subprocess.run(
            ["blender", "-b", "--factory-startup", "--threads", "1", "--python-exit-code", "1",
             "--python", ROOT / "tests/e2e/rigify_scene.py",
             "--python", ROOT / "scripts/export-blender.py", "--", "my rig.dot.gz"],
            # Blender takes the first Python on the path for its own.
            cwd=self.folder, env={**os.environ, "PATH": "/usr/bin:" + os.environ["PATH"]},
            capture_output=True, encoding="utf-8", errors="replace", timeout=600, check=False)
        self.assertEqual(done.returncode, 0, done.stdout[-2000:] + done.stderr[-2000:])
        frame_ms, operations = re.search(
            r"take ([\d.]+) ms a frame.*?(\d+) Operations", done.stdout).groups()

        shape = self.json("inspect", "my rig.dot.gz", "--frames", 1)
        self.assertEqual(shape["nodes"], int(operations))
        self.assertEqual(shape["cycles_broken"], 1)
        self.assertIn("rig/hand_ik.L/BONE_LOCAL", [each["name"] for each in shape["controls"]])
        self.assertGreater(shape["work"]["apportioned_share"], 0.95)

        self.rigscale("convert", "my rig.dot.gz", "graph.json", "--to", "graph")
        nodes = validate(json.loads((self.folder / "graph.json").read_text("utf-8")))["nodes"]
        timed = {node["name"]: node["cost_us"] for node in nodes
                 if node.get("basis") == "apportioned"}
        self.assertGreater(timed['Körper_"1"/Geometry/GEOMETRY_EVAL'], 0)
        self.assertAlmostEqual(sum(timed.values()) / 1000 / float(frame_ms), 1, delta=0.5)

        result = self.json("sweep", "my rig.dot.gz", "--threads", 1, "--frames", 2,
                           "--repeats", 1, "--counters", "basic")
        self.assertLess(100, result["points"][0]["nodes_evaluated"])
        self.assertLess(result["points"][0]["nodes_evaluated"], shape["nodes"])
