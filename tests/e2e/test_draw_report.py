"""How reports show the draw figures of `play`, on made-up results."""

import csv
import io
import json

from browser_support import ChromiumTest
from made_up_results import HOST_BASELINE, ONE_PIXEL_PNG, played, played_point, result
from support import CommandTest, validate


def with_baseline():
    document = played(played_point(2, 96, **HOST_BASELINE), played_point(2, 8),
                      played_point(2, 0, draw="none"), played_point(2, 1, size="64x64"))
    document["points"][1]["run_details"] = [{"checksum": "feed" * 4, "picture": ONE_PIXEL_PNG}]
    return validate(document)


class DrawReports(CommandTest):
    def save(self, document, name="result.json"):
        (self.folder / name).write_text(json.dumps(document))
        return name

    def text(self, document, *flags):
        return self.rigscale("report", self.save(document), *flags).stdout

    def findings(self, document):
        report = self.json("report", self.save(document))["results"][0]
        return "\n".join(f"{each['headline']} {each['evidence']}" for each in report["findings"])

    def test_the_gain_is_over_the_baseline_that_draws_the_same_picture(self):
        found = self.findings(with_baseline())
        self.assertIn("is 10.0× as fast as the host-application baseline", found)
        self.assertRegex(found, r"city plays at up to (9\d\.\d|10\d) fps")
        rows = list(csv.DictReader(io.StringIO(self.text(with_baseline(), "--csv", "-"))))
        self.assertEqual([row["gain_over_baseline"] and round(float(row["gain_over_baseline"]))
                          for row in rows], [1, 10, "", ""])
        self.assertEqual([row["draw_calls"] for row in rows], ["5000", "2", "", "2"])
        self.assertNotIn("baseline", self.findings(played(played_point(2, 8))))
        partial = played(played_point(2, 8), played_point(2, 9, draw="separate"))
        self.assertIn("--lod off and --overlap off too", self.findings(partial))

    def test_the_limiting_stage_comes_with_settings_not_yet_tried(self):
        self.assertRegex(self.findings(played(played_point(2, 50, cull="none"))),
                         r"Drawing limits city: 50.0 ms .* Try --cull size\.")
        self.assertRegex(self.findings(played(played_point(50, 2))),
                         r"Evaluation limits city: 50.0 ms .* Try --cache memory\.")

    def test_only_a_software_driver_gets_the_caution(self):
        for flags in [], ["--html", "-"], ["--markdown", "-"]:
            self.assertIn("nothing of a GPU", self.text(played(played_point(2, 8)), *flags))
            text = self.text(played(played_point(2, 8, renderer="Quadro K6000")), *flags)
            self.assertNotIn("nothing of a GPU", text)
            for expected in "Quadro K6000", "123,456", "31%", "2.50 MB":
                self.assertIn(expected, text)
            self.assertNotIn("Stages", self.text(result(), *flags))

    def test_threads_and_memory_are_not_blamed_for_drawing(self):
        document = played(played_point(8, 50), played_point(2, 50, threads=4))
        document["points"][1]["losses"] = result()["points"][1]["losses"]
        for section in "Where the speed is lost", "Memory bandwidth":
            self.assertNotIn(section, self.text(document, "--html", "-"))
        found = self.findings(document)
        self.assertIn("does not show how evaluation scales", found)
        for blame in "not measurably faster", "memory wall", "evaluates at":
            self.assertNotIn(blame, found)
        document["rigs"] = [{"name": "city", "nodes": 0}]
        self.assertNotIn("0 nodes", self.text(document, "--html", "-"))

    def test_picks_and_streaming(self):
        document = played(played_point(2, 8))
        document["points"][0]["draw"].update(
            pick={"x": 640, "y": 360, "mesh": "<b>roof", "instance": 7},
            streaming={"budget_mb": 64, "peak_mb": 63, "scene_mb": 256, "loads": 900,
                       "evictions": 700, "missing": 12})
        text = self.text(validate(document))
        self.assertIn("Pixel 640,360 of city: <b>roof, instance 7", text)
        self.assertRegex(text, r"! city streams 256 MB .* without 12 meshes")
        self.assertNotIn("<b>", self.text(document, "--html", "-"))

    def test_the_picture_is_shown_only_if_it_is_base64(self):
        document = with_baseline()
        page = self.text(document, "--html", "-")
        self.assertLess(page.index(f'src="data:image/png;base64,{ONE_PIXEL_PNG}"'),
                        page.index("<h2>Findings"))
        document["points"][1]["run_details"][0]["picture"] += '" onerror="alert(1)'
        self.refused("report", self.save(document), saying="points[1].run_details[0].picture")

    def test_compare_warns_when_renderers_differ(self):
        base = self.save(played(played_point(2, 80)), "base.json")
        for renderer, warnings in ("llvmpipe", 0), ("Quadro K6000", 1):
            self.save(played(played_point(2, 8, renderer=renderer)))
            compared = self.json("compare", base, "result.json")
            self.assertAlmostEqual(compared["points"][0]["ratio"], 10 / 82, places=3)
            self.assertEqual(sum("renderers differ" in each for each in compared["warnings"]),
                             warnings)
        text = self.rigscale("compare", base, "result.json").stdout
        self.assertRegex(text, r"city, 1 thread, draw=indirect +\d")


class InABrowser(ChromiumTest):
    def test_the_stage_chart_is_readable(self):
        (self.folder / "result.json").write_text(json.dumps(with_baseline()))
        page = self.rigscale("report", "result.json", "--html", "-").stdout
        self.assertEqual(self.probe(page, "report_layout.js")["faults"], [])
