"""What the tests of FBX, COLLADA and USD files share."""

import functools
import gzip
import json
import math

from support import SAMPLES, CommandTest


class SceneTest(CommandTest):
    def save(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def assert_points(self, name, expected, *words, warning=None):
        """Checks every posed point, in any order, and that `warning` is the only one."""
        done = self.rigscale("eval", name, "-o", "pose.obj", *words)
        lines = (self.folder / "pose.obj").read_text().splitlines()
        points = [[float(word) for word in line.split()[1:4]] for line in lines if line[:2] == "v "]
        self.assertEqual(len(points), len(expected))
        for wanted in expected:
            nearest = min(points, key=functools.partial(math.dist, wanted))
            self.assertLess(math.dist(nearest, wanted), 2e-3, f"{wanted} is not among {points}")
            points.remove(nearest)
        self.assertEqual(done.stderr.count("warning"), 1 if warning else 0, done.stderr)
        self.assertIn(warning or "", done.stderr)

    def assert_matches_samples(self, folder, pattern):
        lists = sorted((SAMPLES / folder / "expected").glob(pattern))
        self.assertEqual(len(lists), 3)
        for path in lists:
            expected = json.loads(path.read_text())
            for sample in expected["samples"]:
                time = sample["time"] / expected.get("time_codes_per_second", 1)
                with self.subTest(file=expected["file"], time=time):
                    pose = self.json("eval", SAMPLES / folder / expected["file"],
                                     "--animation", sample["animation"], "--time", time)
                    self.assertEqual(pose["vertex_count"], sample["vertex_count"])
                    diagonal = math.dist(sample["bbox_min"], sample["bbox_max"])
                    for field in ("bbox_min", "bbox_max", "centroid"):
                        self.assertLess(math.dist(pose[field], sample[field]), 2e-4 * diagonal)

    def assert_any_spelling_works(self, text, suffix):
        def checksum(name, content):
            return self.json("eval", self.save(name, content), "--time", 0.5)["checksum"]

        wanted = checksum(f"plain.{suffix}", text)
        spellings = {f"mön rig 骨.{suffix.upper()}": "\ufeff" + text.replace("\n", "\r\n"),
                     f"packed.{suffix}.gz": gzip.compress(text.encode())}
        for name, content in spellings.items():
            self.assertEqual(checksum(name, content), wanted, name)
