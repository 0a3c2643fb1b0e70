"""The HTML report as headless Chromium lays it out."""

import json

from browser_support import ChromiumTest
from made_up_results import result, sweep

DARK = "--blink-settings=preferredColorScheme=0"
SCHEDULERS = ["compiled", "serial", "pull", "tasks", "flow-graph"]


class BrowserTest(ChromiumTest):
    def page(self, *documents):
        files = [self.folder / f"{i}.json" for i in range(len(documents))]
        for file, document in zip(files, documents):
            file.write_text(json.dumps(document))
        return self.rigscale("report", *files, "--html", "-").stdout

    def readable(self, page, *flags, **options):
        """Asserts that no chart text is cut off, faint or overlapping. Returns what it saw."""
        seen = self.probe(page, "report_layout.js", *flags, **options)
        self.assertEqual(seen["faults"], [])
        return seen

    def test_few_points_in_light_and_dark(self):
        page = self.page(result(threads=[1]), result(), result(rigs=["a" * 90, "狐"], threads=[2]),
                         result(threads=[1, 2, 4], scheduler=SCHEDULERS, simd=["best", "scalar"]))
        self.assertFalse(self.readable(page)["dark"])
        self.assertTrue(self.readable(page, DARK, width=600)["dark"])

    def test_five_hundred_points_stay_readable_and_short(self):
        wide = result(rigs="abcde", threads=range(1, 11), scheduler=SCHEDULERS, smt=["on", "off"])
        seen = self.readable(self.page(wide, result(threads=range(1, 501))))
        self.assertGreater(seen["charts"], 100)
        self.assertLess(seen["openHeight"], 25000)

    def test_a_comparison_and_a_history(self):
        (self.folder / "nights").mkdir()
        for day in range(8):
            night = sweep(1 if day < 4 else 1.3, seed=day, rigs=["a" * 90, "狐"])
            (self.folder / f"nights/{day}.json").write_text(json.dumps(night))
        compared = self.json("compare", "nights/0.json", "nights/7.json", status=1)
        growth = {"name": "delta_mush", "base_ms": 0.01, "candidate_ms": 0.0132, "grew": True}
        compared["points"][0]["slower"] = {"types": [growth], "nodes": [{**growth, "base_ms": 0}],
                                           "work": growth, "critical_path": growth}
        (self.folder / "compared.json").write_text(json.dumps(compared))
        for source, charts in ("compared.json", 3), ("nights", 4):
            page = self.rigscale("report", source, "--html", "-").stdout
            self.assertEqual(self.readable(page)["charts"], charts)

    def test_blocking_scripts_changes_nothing(self):
        page = self.page(result())
        policy = '<meta http-equiv="Content-Security-Policy" content="script-src \'none\'">'
        pictures = []
        for variant in page, page.replace("<head>", "<head>" + policy), "<!DOCTYPE html>":
            self.browse(variant, f"--screenshot={self.folder / 'page.png'}")
            pictures.append((self.folder / "page.png").read_bytes())
        self.assertTrue(pictures[0] == pictures[1] != pictures[2])
