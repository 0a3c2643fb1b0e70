"""`rigscale report`: what each format holds, and what is refused."""

import copy
import csv
import html.parser
import json
import random
import subprocess

from made_up_results import result, without_figures
from support import CommandTest


class Page(html.parser.HTMLParser):
    """An HTML report's tags, attribute names and text."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data + "\n"


def leaves(value):
    """Yields (container, key) for everything nested in `value`."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], (dict, list)) and key != "runs_ms":
            yield from leaves(value[key])


class ReportTest(CommandTest):
    def save(self, document, name="result.json"):
        (self.folder / name).write_text(json.dumps(document))
        return name

    def render(self, *documents):
        files = [self.save(document, f"{i}.json") for i, document in enumerate(documents)]
        self.rigscale("report", *files, "--html", "r.html", "--csv", "r.csv", "--markdown", "r.md")
        self.page = Page((self.folder / "r.html").read_text())
        self.markdown = (self.folder / "r.md").read_text()
        self.rows = list(csv.DictReader((self.folder / "r.csv").read_text().splitlines()))
        self.terminal = self.rigscale("report", *files).stdout

    def test_the_page_is_one_offline_file_with_findings_first(self):
        self.render(result(simd=["best", "scalar"], affinity=["none", "compact"]))
        headings = ["Findings", "Scaling with threads", "Clock-corrected speed-up",
                    "Frame-time distribution", "Effect of --affinity", "Effect of --simd",
                    "Memory bandwidth", "All points", "Start-up and memory", "Machine", "Reproduce"]
        places = [self.page.text.index(f"\n{heading}\n") for heading in headings]
        self.assertEqual(places, sorted(places))
        for text in "\n24 fps\n", "\n10 fps\n", "\nmodelled\n", "no PMU in this guest", "\n1.25\n":
            self.assertIn(text, self.page.text)
        self.assertFalse({"script", "link", "img"} & set(self.page.tags))
        self.assertNotIn("url(", self.page.text)

    def test_an_axis_has_a_panel_when_threads_are_not_swept(self):
        self.render(result(threads=[4], scheduler=["compiled", "tasks"]))
        self.assertIn("Effect of --scheduler", self.page.text)
        self.assertNotIn("Scaling with threads", self.page.text)
        self.render(result(threads=[2, 4]))
        self.assertIn("Effect of --threads", self.page.text)

    def test_csv_keeps_full_precision_and_leaves_nulls_empty(self):
        document = result()
        self.render(document)
        for row, point in zip(self.rows, document["points"], strict=True):
            self.assertEqual(float(row["median_ms"]), point["frame_ms"]["median"])
            self.assertEqual(float(row["speedup"]), point["speedup"])
            self.assertEqual(row["counter_cycles"], "")
        self.assertLess(float(self.rows[1]["speedup_ci95_low"]), float(self.rows[1]["speedup"]))

    def test_every_format_explains_points_without_figures(self):
        document = result(threads=[1, 2, 3, 4])
        causes = [("skipped", "no cpufreq driver"), ("failed", "killed by 11"), ("planned", None)]
        document["points"][1:] = [without_figures(point, *cause)
                                  for point, cause in zip(document["points"][1:], causes)]
        self.render(document)
        for text in self.page.text, self.markdown, self.terminal:
            for expected in "skipped: no cpufreq", "failed: killed by", "1 of 4 points measured":
                self.assertIn(expected, text)
        self.assertEqual([row["fps"] for row in self.rows[1:]], [""] * 3)

    def test_seeded_motion_warnings_and_labels_are_shown(self):
        self.render({**result(), "labels": {"bios": "2.1"}, "warnings": ["the machine is busy"],
                     "rigs": [{"name": "hero", "motion": "seeded", "warnings": ["odd weights"]}]})
        for text in self.page.text, self.markdown:
            for expected in "seeded motion", "machine is busy", "hero: odd weights", "bios: 2.1":
                self.assertIn(expected, text)

    def test_several_results_stay_apart(self):
        self.render(result(threads=[1], hostname="old"),
                    result(threads=[2], hostname="new", smt=["off"]))
        self.assertEqual(self.page.tags.count("article"), 2)
        self.assertNotIn("as fast", self.page.text)
        self.assertEqual([(row["hostname"], row["smt"]) for row in self.rows],
                         [("old", ""), ("new", "off")])

    def test_names_stay_text_everywhere(self):
        name = "=</script><b onclick=\"x\">|*\x1b[2J'$(id)"
        document = result(rigs=[name], hostname=name, **{name: [name, "@other"]})
        document.update(labels={name: name}, warnings=[name], plan={"description": name})
        document["points"][0].update(notes=[name], counters={name: {"value": 1, "unit": name}})
        document["points"][1] = without_figures(document["points"][1], "failed", name)
        self.render(document)
        self.assertFalse({"script", "b"} & set(self.page.tags))
        self.assertNotIn("onclick", self.page.attributes)
        self.assertIn("=</script><b onclick", self.page.text)
        for row in self.rows:
            for field in *row, *row.values():
                self.assertFalse(field.startswith(tuple("=+-@")), field)
        *prose, command = self.markdown.splitlines()
        self.assertNotIn("<", "".join(prose))
        self.assertNotIn("\x1b", self.terminal + self.markdown + self.page.text)
        words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {command}"], text=True)
        self.assertEqual(words.split("\0")[:-1], document["command"])

    def test_json_lists_the_findings(self):
        document = self.json("report", self.save(result()), "--html", "r.html")
        self.assertEqual(document["html"], "r.html")
        self.assertIn("fps", document["results"][0]["findings"][0]["headline"])

    def test_usual_encodings_are_read(self):
        expected = self.rigscale("report", self.save(result(rigs=["狐"]))).stdout
        text = json.dumps(result(rigs=["狐"]), indent=1, ensure_ascii=False).replace("\n", "\r\n")
        for encoding in "utf-8-sig", "utf-16":
            (self.folder / "result.json").write_bytes(text.encode(encoding))
            self.assertEqual(self.rigscale("report", "result.json").stdout, expected)

    def test_bad_files_are_refused_before_anything_is_written(self):
        good = json.dumps(result())
        cases = {"": "empty", good[:500]: "cut short", "glTF\2": "not JSON", "[]": "not a sweep",
                 "version https://git-lfs.github.com/spec/v1": "Git LFS",
                 good.replace("rigscale-sweep", "rigscale-machine"): "rigscale-machine",
                 good.replace('"version": 1', '"version": 2'): "version 2",
                 good.replace('"median": ', '"median": -'): "points[0].frame_ms.median",
                 good.replace('"measured"', '"done"'): 'points[0].status is "done"',
                 "[" * 100000 + "]" * 100000: "not a sweep"}
        for content, cause in cases.items():
            (self.folder / "bad.json").write_text(content)
            self.refused("report", self.save(result()), "bad.json", "--html", "r.html",
                         saying=["bad.json", cause])
        self.refused("report", "absent.json", saying="No such file")
        self.refused("report", "result.json", "--html", "r.html", "--csv", "no/r.csv",
                     saying="no/r.csv")
        self.refused("report", "result.json", "--html", "./result.json", saying="result.json")
        self.assertFalse((self.folder / "r.html").exists())

    def test_any_damaged_field_is_rendered_or_refused(self):
        generator = random.Random(1)
        sound = result(simd=["best", "scalar"])
        for _ in range(150):
            document = copy.deepcopy(sound)
            container, key = generator.choice(list(leaves(document)))
            container[key] = generator.choice([None, 0, -1, 1e-11, 1e19, 1e300, "", [], {}, [[]]])
            done = self.rigscale("report", self.save(document), "--html", "-", status=None)
            self.assertIn(done.returncode, (0, 2), (key, container[key], done.stderr))
            self.assertNotRegex(done.stdout, r"(?<![a-z])(nan|inf)(?![a-z])", (key, container[key]))
