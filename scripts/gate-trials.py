#!/usr/bin/env python3
"""Measures how often `rigscale gate` is right, and the naive method beside it.

Each trial is appended to a log, so the script can be stopped at any time and run again to go on.
It takes the four cells in turn, and ends with a Markdown table. Run it on an idle machine.
"""

import argparse
import contextlib
import functools
import json
import multiprocessing
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

BASE_RIG = "biped"
CANDIDATES = {"identical": BASE_RIG, "5% more work": "biped:nodes=5250,vertices=52500"}
CELLS = [(candidate, machine) for candidate in CANDIDATES for machine in ("idle", "busy")]
THRESHOLD, RISK, REPETITIONS = 0.02, 0.05, 10

Document = dict[str, Any]


def spin_in_bursts() -> None:
    """Spins and sleeps by turns, each for 10 to 500 ms, until its parent has gone."""
    parent = multiprocessing.parent_process()
    while parent is not None and parent.is_alive():
        end = time.monotonic() + random.uniform(0.01, 0.5)
        while time.monotonic() < end:
            pass
        time.sleep(random.uniform(0.01, 0.5))


@contextlib.contextmanager
def neighbour() -> Iterator[None]:
    process = multiprocessing.Process(target=spin_in_bursts)
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def ask(*command: object) -> Document:
    done = subprocess.run([*map(str, command), "--json"], capture_output=True, text=True)
    if done.returncode not in (0, 1, 3) or not done.stdout:
        sys.exit(f"{command[0]} exited with {done.returncode}:\n{done.stderr}")
    document: Document = json.loads(done.stdout)
    return document


@functools.cache
def orderings(first: int, second: int, most_wins: int) -> int:
    """In how many orders of two samples' values the first wins at most `most_wins` pairs."""
    if most_wins < 0:
        return 0
    if first == 0 or second == 0:
        return 1
    return (orderings(first - 1, second, most_wins - second)
            + orderings(first, second - 1, most_wins))


def u_test(a: list[float], b: list[float]) -> float:
    """The exact two-sided p-value of Mann and Whitney's test, for samples without ties."""
    pairs = len(a) * len(b)
    wins = sum(x > y for x in a for y in b)
    tail = orderings(len(a), len(b), min(wins, pairs - wins)) / orderings(len(a), len(b), pairs)
    return min(1.0, 2 * tail)


def repetitions(executable: Path, rig: str, threads: int, frames: int) -> list[float]:
    """The median frames of consecutive stretches of one process."""
    each = -(-frames // REPETITIONS)
    point = ask(executable, "sweep", rig, "--threads", threads, "--frames", each * REPETITIONS,
                "--repeats", 1, "--counters", "basic")["points"][0]
    times = point["runs_ms"][0]
    return [statistics.median(times[i:i + each]) for i in range(0, len(times), each)]


def naive(base: Path, candidate: Path, rig: str, gate: Document) -> Document:
    """All of A, all of B, and a U test, with the gate's frame counts, threshold and correction."""
    started = time.monotonic()
    sizes = [(point["settings"]["threads"], int(sum(point["candidate"]["run_frames"])))
             for point in gate["points"]]
    before = [repetitions(base, BASE_RIG, *size) for size in sizes]
    after = [repetitions(candidate, rig, *size) for size in sizes]
    ratios = [statistics.median(b) / statistics.median(a) for a, b in zip(before, after)]
    slower = any(ratio > 1 + THRESHOLD and u_test(a, b) < RISK / len(sizes)
                 for ratio, a, b in zip(ratios, before, after))
    return {"verdict": "regression" if slower else "pass", "ratios": ratios,
            "seconds": time.monotonic() - started}


def trial(base: Path, candidate: Path, cell: tuple[str, str]) -> Document:
    rig = CANDIDATES[cell[0]]
    with neighbour() if cell[1] == "busy" else contextlib.nullcontext():
        started = time.monotonic()
        gate = ask(candidate, "gate", rig, "--base-exe", base, "--base-rig", BASE_RIG)
        seconds = time.monotonic() - started
        if any(point["ratio"] is None for point in gate["points"]):
            sys.exit(gate["summary"])
        return {"cell": cell,
                "gate": {"verdict": gate["verdict"], "seconds": seconds,
                         "ratios": [point["ratio"] for point in gate["points"]],
                         "run_ratios": [point["run_ratios"] for point in gate["points"]]},
                "naive": naive(base, candidate, rig, gate)}


def read_log(log: Path) -> list[Document]:
    """A line cut short by a kill is passed over."""
    trials = []
    for line in log.read_text().splitlines() if log.exists() else []:
        with contextlib.suppress(json.JSONDecodeError):
            trials.append(json.loads(line))
    return trials


def in_cell(trials: list[Document], cell: tuple[str, str]) -> list[Document]:
    return [each for each in trials if tuple(each["cell"]) == cell]


def print_table(trials: list[Document]) -> None:
    print("| Candidate | Machine | Method | Trials | `pass` | `regression` | `inconclusive` "
          "| Median time | Estimates |\n|---|---|---|--:|--:|--:|--:|--:|--:|")
    for cell in CELLS:
        for method in "gate", "naive":
            results = [each[method] for each in in_cell(trials, cell)]
            if not results:
                continue
            verdicts = [result["verdict"] for result in results]
            changes = [ratio - 1 for result in results for ratio in result["ratios"]]
            print("|", " | ".join(map(str, [
                *cell, method, len(results),
                *map(verdicts.count, ["pass", "regression", "inconclusive"]),
                f"{statistics.median(result['seconds'] for result in results):.1f} s",
                f"{min(changes):+.1%} to {max(changes):+.1%}"])), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, help="where trials are kept, one JSON line each")
    parser.add_argument("--trials", type=int, default=100, help="for each cell (default 100)")
    parser.add_argument("--stop-after", type=float, default=float("inf"), metavar="SECONDS",
                        help="start no trial after this long")
    parser.add_argument("--rigscale", type=Path, metavar="EXE",
                        default=Path(__file__).resolve().parents[1] / "build" / "rigscale")
    options = parser.parse_args()

    started = time.monotonic()
    trials = read_log(options.log)
    with tempfile.TemporaryDirectory() as folder, options.log.open("a") as log:
        # Two files, as in CI: each has its own pages in memory.
        base, candidate = Path(folder, "base"), Path(folder, "candidate")
        while time.monotonic() - started < options.stop_after:
            cell = min(CELLS, key=lambda each: len(in_cell(trials, each)))
            if len(in_cell(trials, cell)) >= options.trials:
                break
            for copy in base, candidate:
                copy.unlink(missing_ok=True)
                shutil.copy(options.rigscale, copy)
            trials.append(trial(base, candidate, cell))
            print("\n" + json.dumps(trials[-1]), end="", file=log, flush=True)
            print(f"trial {len(trials)}: {', '.join(cell)}: {trials[-1]['gate']['verdict']}",
                  file=sys.stderr)
    print_table(trials)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(str(error))
