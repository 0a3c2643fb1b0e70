"""Opens pages in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from support import CommandTest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@unittest.skipUnless(CHROMIUM, "chromium is not installed")
class ChromiumTest(CommandTest):
    def browse(self, page, *flags, width=1280):
        file = self.folder / "page.html"
        file.write_text(page, encoding="utf-8")
        return subprocess.run(
            [CHROMIUM, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
             "--disable-background-networking", "--disable-component-update", "--disable-sync",
             "--disable-dev-shm-usage", f"--user-data-dir={self.folder / 'profile'}",
             f"--window-size={width},2000", *(["--no-sandbox"] if os.geteuid() == 0 else []),
             *flags, file.as_uri()],
            capture_output=True, encoding="utf-8", timeout=300, check=True).stdout

    def probe(self, page, script, *flags, **options):
        """Adds a script from this folder to the page, and returns the JSON it leaves as body."""
        source = Path(__file__).with_name(script).read_text(encoding="utf-8")
        probed = page.replace("</body>", f"<script>{source}</script></body>")
        dom = self.browse(probed, "--dump-dom", *flags, **options)
        return json.loads(html.unescape(re.search(r"<body>(\{.*\})", dom)[1]))
