"""The losses in a sweep and its reports. Which is largest depends on the machine, and is left to
tests/bench/losses_bench.py."""

import csv
import json

from support import SMALL_RIG, CommandTest

QUICK = ["--frames", 8, "--repeats", 2]


class LossesTest(CommandTest):
    def test_losses_and_efficiency_sum_to_one_in_every_view(self):
        result = self.json("sweep", SMALL_RIG, "--threads", "1,2", "--characters", 2, *QUICK,
                           "--scheduler", "compiled,tasks,pull", "-o", "r.json")
        for point in result["points"]:
            self.assertAlmostEqual(point["efficiency"] + sum(point["losses"].values()), 1)
            self.assertEqual([len(run) for run in point["runs_ms"]], [8, 8])
            if point["settings"]["threads"] == 1:
                self.assertEqual(set(point["losses"].values()), {0})
            else:
                self.assertGreater(point["loss_evidence"]["traced_frames"], 0)

        done = self.rigscale("report", "r.json", "--html", "r.html", "--csv", "r.csv")
        self.assertRegex(done.stdout + (self.folder / "r.html").read_text(),
                         r"At 2 threads (\S+% is lost|no cause|the largest loss)")
        with open(self.folder / "r.csv", encoding="utf-8-sig") as file:
            for row, point in zip(csv.DictReader(file), result["points"]):
                self.assertAlmostEqual(float(row["loss_memory"]), point["losses"]["memory"])

    def test_the_node_that_is_waited_on_is_named(self):
        nodes = [{"name": "face_wrap", "cost_us": 500},
                 {"name": "lips", "cost_us": 1, "inputs": ["face_wrap"]}]
        (self.folder / "g.json").write_text(
            json.dumps({"format": "rigscale-graph", "version": 1, "nodes": nodes}))
        point = self.json("sweep", "g.json", "--threads", "1,2", "--counters", "basic",
                          *QUICK)["points"][1]
        evidence = point["loss_evidence"]
        self.assertEqual(evidence["waited_on"][0]["node"], "face_wrap")
        self.assertAlmostEqual(evidence["replay_ms"] / evidence["floor_ms"], 1, places=2)
        self.assertGreater(point["losses"]["dependencies"], 0)
        self.assertIn("bandwidth ceiling", evidence["gaps"][0])

    def test_nothing_is_traced_without_a_baseline(self):
        result = self.json("sweep", SMALL_RIG, "--threads", 2, "--counters", "basic", *QUICK)
        self.assertIsNone(result["points"][0]["losses"])
        self.assertNotIn('"trace"', json.dumps(result))
