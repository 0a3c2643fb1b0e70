"""`machine`: what it reads beyond the topology, its measurements and its page."""

import json
import os
import tarfile

from support import SAMPLES, SMALL_RIG, CommandTest, needs_samples


class Machine(CommandTest):
    def test_every_measurement_is_taken_or_explained(self):
        cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
        machine = self.json("machine", "--measure", "--budget", "2s", "-o", "m.json", "--html",
                            "m.html", prefix=("taskset", "-c", cpus))
        explained = {item["what"] for item in machine["unmeasured"]}
        for part in ("memory", "cpu"):
            for name, value in machine[part].items():
                self.assertTrue(value or f"{part}.{name}" in explained or name == "latency_caches",
                                name)
        latency = machine["memory"]["latency_ns"]
        self.assertGreater(latency[-1]["value"], 3 * latency[0]["value"])
        page = (self.folder / "m.html").read_text()
        for chart in ("Bandwidth by thread count", "Latency by working set", "Clock after a rest"):
            self.assertIn(chart, page)
        self.rigscale("report", "m.json", "--html", "again.html")
        self.assertEqual((self.folder / "again.html").read_text(), page)
        self.json("predict", SMALL_RIG, "--threads", "1", "--machine", "m.json")

    @needs_samples
    def test_every_sample_gets_a_box_for_each_core(self):
        for name, facts in json.loads((SAMPLES / "topology/expected.json").read_text()).items():
            self.rigscale("machine", "--topology", SAMPLES / "topology" / name, "--html", "m.html")
            page = (self.folder / "m.html").read_text()
            self.assertEqual(page.count('class="core'), facts["cores"], name)

    @needs_samples
    def test_a_capture_gives_its_own_firmware_and_modules(self):
        with tarfile.open(SAMPLES / "sysfs/core-i7-1370p-intel-pstate.tar.gz") as archive:
            archive.extractall(self.folder / "root")
        self.assertIsNone(self.json("machine", "--sysroot", "root")["dimms"])
        device = "Handle 1\nMemory Device\n\tSize: {}\n\tLocator: A\n\tSerial Number: SN4471\n\n"
        for name, text in (("sys/class/dmi/id/bios_version", "2.13\n"),
                           ("sos_commands/hardware/dmidecode",
                            device.format("32 GB") + device.format("No Module Installed"))):
            (self.folder / "root" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / "root" / name).write_text(text)
        machine = self.json("machine", "--sysroot", "root")
        self.assertEqual(machine["firmware"]["version"], "2.13")
        self.assertEqual(machine["dimms"]["slots"], 2)
        self.assertEqual([module["size_mb"] for module in machine["dimms"]["modules"]], [32768])
        self.assertNotIn("SN4471", json.dumps(machine))

    def test_version_3_gets_the_command_that_converts_it(self):
        (self.folder / "new.xml").write_text('<topology version="3.0">\n</topology>\n')
        for command in ("machine", "audit"):
            self.refused(command, "--topology", "new.xml", saying="--export-xml-flags v2")
