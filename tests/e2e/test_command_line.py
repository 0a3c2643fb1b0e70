"""What every command shares: help, mistyped words, and how output files are written."""

import json
import os
import unittest

from support import SMALL_RIG, CommandTest, validate

DRY_RUN = ("sweep", SMALL_RIG, "--dry-run")


class Usage(CommandTest):
    def test_help_and_version(self):
        self.assertIn("sweep", self.rigscale("--help").stdout)
        self.assertNotIn("run-child", self.rigscale("--help").stdout)
        self.assertIn("--threads", self.rigscale("help", "sweep").stdout)
        version = self.json("--version")["tool"]["version"]
        self.assertIn(version, self.rigscale("--version").stdout)

    def test_mistakes_are_named_with_the_nearest_choice(self):
        self.refused(saying="Usage")
        self.refused("swep", saying=["'swep'", "Did you mean 'sweep'"])
        self.refused("--json", "sweep", saying="must come before")
        self.refused("sweep", "biped", "--thread=2", saying="Did you mean '--threads'")
        self.refused("sweep", "biped", "--frames", saying="--frames")
        self.refused("sweep", "biped", "-o", "--json", saying="needs a value")
        self.refused("sweep", "biped", "--frames", 1, "--frames", 2, saying="twice")


class OutputFiles(CommandTest):
    def test_unwritable_paths(self):
        (self.folder / "folder").mkdir()
        (self.folder / "folder" / "file").touch()
        for path in ["missing/r.json", "folder", "folder/file/r.json", "x" * 300]:
            self.refused(*DRY_RUN, "-o", path, saying=[path, "cannot be written"])
        self.refused(*DRY_RUN, "-o", "same", "--html", "./same", saying="same file")
        self.refused(*DRY_RUN, "-o", "/dev/stdout", "--json", saying="standard output")
        self.assertEqual(os.listdir(self.folder), ["folder"])

    def test_an_input_is_not_overwritten_under_another_name(self):
        plan = '{"format": "rigscale-plan", "version": 1}'
        (self.folder / "plan.json").write_text(plan)
        (self.folder / "soft").symlink_to("plan.json")
        os.link(self.folder / "plan.json", self.folder / "hard")
        for name in ["plan.json", "soft", "hard"]:
            self.refused(*DRY_RUN, "--plan", "plan.json", "-o", name, saying="overwrite")
        self.assertEqual((self.folder / "plan.json").read_text(), plan)

    def test_a_link_and_permissions_are_kept(self):
        target = self.folder / "target.json"
        target.touch(mode=0o600)
        (self.folder / "link").symlink_to(target)
        self.rigscale(*DRY_RUN, "-o", "link")
        self.assertTrue((self.folder / "link").is_symlink())
        self.assertEqual(target.stat().st_mode & 0o777, 0o600)
        validate(json.loads(target.read_text()))

    def test_standard_output_gets_one_document(self):
        for name in ["-", "/dev/stdout"]:
            done = self.rigscale("sweep", SMALL_RIG, "--frames", 2, "--repeats", 1, "-o", name)
            self.assertTrue(validate(json.loads(done.stdout))["complete"])

    def test_json_survives_bytes_that_are_not_utf8(self):
        result = self.json(*DRY_RUN, "--label", os.fsdecode(b"who=caf\xe9"))
        self.assertEqual(result["labels"], {"who": "caf\ufffd"})


if __name__ == "__main__":
    unittest.main()
