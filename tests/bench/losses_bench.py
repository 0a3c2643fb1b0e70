#!/usr/bin/env python3
"""Plants a cause of lost speed in seeded cost graphs and counts how often a sweep blames it; then
shows what sweeps of the presets leave unexplained. Run it on a quiet machine with two CPUs or more.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path

PRESETS = ["hero", "biped", "skeleton", "skin", "deform", "hair"]


def loose_nodes(generator, count, total_us):
    return [{"name": f"n{i}", "cost_us": total_us / count * generator.uniform(0.5, 1.5)}
            for i in range(count)]


def serial_chain(generator):
    """A chain with 65 to 95% of the work, beside independent nodes."""
    share, length = generator.uniform(0.65, 0.95), generator.randint(3, 60)
    chain = [{"name": f"c{i}", "cost_us": 3000 * share / length,
              "inputs": [f"c{i - 1}"] if i else []} for i in range(length)]
    return chain + loose_nodes(generator, 40, 3000 * (1 - share)), []


def tiny_tasks(generator):
    """Wide layers of nodes far cheaper than a task."""
    width, cost_us = generator.randint(100, 400), generator.uniform(0.01, 0.05)
    nodes = [{"name": f"n{layer}_{i}", "cost_us": cost_us,
              "inputs": [f"n{layer - 1}_{j}" for j in generator.sample(range(width), 2) if layer]}
             for layer in range(generator.randint(10, 30)) for i in range(width)]
    return nodes, ["--scheduler", "tasks"]


def streaming(generator):
    """Independent nodes that do little but stream, through 256 to 384 MB in all."""
    count, total = 2 * generator.randint(8, 24), generator.randint(256, 384) << 20
    return [{"name": f"n{i}", "cost_us": 5, "bytes": total // count} for i in range(count)], []


def background_load(generator):
    """A graph that would scale, with frames longer than the kernel's time slice."""
    nodes = loose_nodes(generator, generator.randint(100, 300), generator.uniform(10e3, 20e3))
    return nodes, ["--load", "1"]


PLANTED = [(serial_chain, "dependencies"), (tiny_tasks, "scheduling"), (streaming, "memory"),
           (background_load, "interference")]


def sweep(rigscale, rig, *options):
    """The two-thread point, on two CPUs."""
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    done = subprocess.run([rigscale, "sweep", rig, "--threads", "1,2", "--cpus", cpus, "--json",
                           *options], capture_output=True, check=True)
    return json.loads(done.stdout)["points"][1]


def show(name, point):
    losses = "  ".join(f"{cause[:5]} {share:6.3f}" for cause, share in point["losses"].items())
    print(f"{name:18} efficiency {point['efficiency']:5.3f}  {losses}", flush=True)


def score(rigscale, plant, cause, trials):
    """A cause may not bite, as when two cores cannot fill the memory bus, so it is scored twice."""
    blamed, bitten = [], []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(trials):
            nodes, options = plant(random.Random(seed))
            graph = Path(folder) / "graph.json"
            graph.write_text(json.dumps({"format": "rigscale-graph", "version": 1, "nodes": nodes}))
            point = sweep(rigscale, graph, "--frames", "12", "--repeats", "3", *options)
            show(f"{plant.__name__} {seed}", point)
            blamed.append(max(point["losses"], key=point["losses"].get) == cause)
            if point["efficiency"] <= 0.95:
                bitten.append(blamed[-1])
    print(f"{plant.__name__}: {cause} is the largest loss {sum(blamed)} times in {trials}, and "
          f"{sum(bitten)} times in the {len(bitten)} that lost 5% or more\n")


def main():
    names = [plant.__name__ for plant, _ in PLANTED] + PRESETS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=names, help=f"of {', '.join(names)}")
    parser.add_argument("--rigscale", default=Path(__file__).parents[2] / "build" / "rigscale")
    parser.add_argument("--trials", type=int, default=10, help="graphs for each cause")
    parser.add_argument("--budget", default="20s", help="for each preset")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"there is no {unknown.pop()}")

    for plant, cause in PLANTED:
        if plant.__name__ in arguments.names:
            score(arguments.rigscale, plant, cause, arguments.trials)
    for preset in PRESETS:
        if preset in arguments.names:
            show(preset, sweep(arguments.rigscale, preset, "--budget", arguments.budget))


if __name__ == "__main__":
    main()
