"""Seeded sweep results of any shape, for machines and failures that a test cannot produce."""

import itertools
import random
import statistics


def measured_point(rig, settings, frame_ms, one_thread_ms, generator):
    """A point of three runs around `frame_ms`, on a machine whose clock drops under load."""
    runs = []
    for _ in range(3):
        level = frame_ms * generator.lognormvariate(0, 0.01)
        runs.append([level * (0.97 + generator.expovariate(20)) for _ in range(20)])
    frames = sorted(itertools.chain(*runs))
    median = statistics.median(frames)
    threads = settings["threads"]
    speedup = one_thread_ms / median if threads > 1 else 1
    clock = 3.0 + 0.6 / threads
    lost = 1 - speedup / threads
    losses = {"dependencies": 0.6 * abs(lost), "scheduling": 0.1 * abs(lost), "memory": 0,
              "clock": 0.2 * abs(lost), "smt": 0, "interference": 0,
              "unexplained": lost - 0.9 * abs(lost)}
    return {
        "rig": rig, "workload": "0123456789abcdef", "settings": settings, "status": "measured",
        "reason": None, "cpus": list(range(threads)), "observed": {"smt_active": False},
        "frame_ms": {"median": median, "p95": frames[-3], "p99": frames[-1],
                     "ci95": [median * 0.97, median * 1.03]},
        "losses": losses,
        "runs_ms": runs, "fps": 1000 / median, "speedup": speedup, "efficiency": speedup / threads,
        "speedup_clock_corrected": speedup * 3.6 / clock,
        "efficiency_clock_corrected": speedup * 3.6 / clock / threads,
        "clock_ghz": {"value": clock, "source": "papi"}, "checksum": "feed", "peak_rss_mb": 412.5,
        "load_ms": 812.0, "compile_ms": 96.0, "plan_miss_ms": 1.25, "nodes_evaluated": 150000,
        "bandwidth": {"value": 400 / median, "source": "modelled",
                      "ceiling_gb_s": min(12.0 * threads, 48.0)},
        "counters": {"cpu_time": {"value": median * threads, "unit": "ms", "source": "kernel"},
                     "cycles": {"value": None, "source": "papi", "reason": "no PMU in this guest"}}}


def result(rigs=("hero",), threads=(1, 2), hostname="studio-17", **axes):
    """Later rigs are faster, and later values of each axis in `axes` are slower."""
    generator = random.Random(1)
    points = []
    for index, rig in enumerate(rigs):
        for values in itertools.product(*map(enumerate, axes.values())):
            one_thread_ms = 120 / 8**index * (1 + sum(0.4 * rank for rank, _ in values))
            for count in threads:
                settings = {"threads": count, **dict(zip(axes, (value for _, value in values)))}
                serial = 0.05 + 0.05 * index + sum(0.02 * rank for rank, _ in values)
                frame_ms = one_thread_ms * (serial + (1 - serial) / count)
                points.append(measured_point(rig, settings, frame_ms, one_thread_ms, generator))
                if 1 not in threads:
                    points[-1].update(speedup=None, efficiency=None, speedup_clock_corrected=None,
                                      efficiency_clock_corrected=None, losses=None)
    return {"format": "rigscale-sweep", "version": 1, "tool": {"version": "0.1.0"},
            "command": ["rigscale", "sweep", *rigs], "started": "2024-03-01T09:30:00Z",
            "machine": {"hostname": hostname, "cpu_model": "Example CPU @ 3.0 GHz",
                        "topology": {"packages": 1, "cores": max(threads)}},
            "points": points}


def sweep(factor=1.0, runs=8, noise=0.003, seed=0, **shape):
    """A result whose times are `factor` times the usual."""
    generator = random.Random(seed)
    document = result(**shape)
    for point in document["points"]:
        level = factor * point["frame_ms"]["median"]
        medians = [level * generator.lognormvariate(0, noise) for _ in range(runs)]
        point["runs_ms"] = [[median] * 3 for median in medians]
        point["run_details"] = [{"peak_rss_mb": 400 * factor} for _ in medians]
        point["frame_ms"] = {"median": statistics.median(medians), "p95": max(medians),
                             "p99": max(medians), "ci95": [min(medians), max(medians)]}
    return document


def without_figures(point, status, reason):
    kept = {key: point[key] for key in ("rig", "workload", "settings")}
    return {**kept, "status": status, "reason": reason, "frame_ms": None, "runs_ms": []}


HOST_BASELINE = {"draw": "separate", "cull": "none", "lod": "off", "overlap": "off"}
ONE_PIXEL_PNG = ("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9"
                 "awAAAABJRU5ErkJggg==")


def played_point(evaluate_ms, draw_ms, renderer="llvmpipe", rig="city", **settings):
    """A point of `play`, with 1 ms each of upload and culling unless `draw` is "none"."""
    settings = {"threads": 1, "draw": "indirect", "cull": "size", "lod": "on", "subdiv": "off",
                "overlap": "on", "style": "shaded", "size": "1280x720", "cache": "off", **settings}
    drawn = settings["draw"] != "none"
    stages = {"evaluate": evaluate_ms, "upload": 1, "cull": 1, "draw": draw_ms}
    gl_ms = draw_ms + 2 if drawn else 0
    frame_ms = max(evaluate_ms, gl_ms) if settings["overlap"] == "on" else evaluate_ms + gl_ms
    point = measured_point(rig, settings, frame_ms, frame_ms, random.Random(1))
    point.update(speedup=None, efficiency=None, speedup_clock_corrected=None, losses=None,
                 efficiency_clock_corrected=None, checksum="feed" * 4, draw=None,
                 image_checksum=None, limited_by="evaluate",
                 stages_ms={**dict.fromkeys(stages), "evaluate": evaluate_ms})
    if drawn:
        point.update(stages_ms=stages, limited_by=max(stages, key=stages.get),
                     image_checksum="face" * 4)
        point["draw"] = {
            "renderer": renderer, "gl_version": "4.5", "software": renderer == "llvmpipe",
            "calls": 5000 if settings["draw"] == "separate" else 2, "dispatches": 1,
            "triangles": 123456, "lines": 0, "points": 0, "scene_triangles": 500000, "meshes": 5000,
            "instances": 5000, "instances_drawn": 1200, "in_view": 0.31, "in_view_triangles": 0.3,
            "bytes_uploaded": 2500000, "first_frame_ms": 310.0, "geometry_mb": 24.0,
            "topologies": 12, "streaming": None, "rss_growth_mb": -0.5, "snapshot": None,
            "frames_to": None, "pick": None}
    return point


def played(*points):
    return {**result(), "command": ["rigscale", "play"], "points": list(points)}
