#!/usr/bin/env python3
"""Times Hydra's Storm and `rigscale play` alternately on one USD scene, and prints their ratio.

Usage: storm_bench.py RIGSCALE [--meshes N] [--rounds N] [--out FOLDER]
Needs `rigscale setup usd` and xvfb-run. Exits 1 if the two pictures show different views, or if
rigscale is not twice as fast.

Both draw every mesh in the frustum, smoothly shaded in plain colours, at 1280x720 with one sample a
pixel, and wait for the picture. Storm is spared colour correction, materials and presentation, and
gets the faster of its two ways of culling. It also drops back faces, which rigscale draws.
"""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

WIDTH, HEIGHT = 1280, 720
FRAMES = 5
TARGET = 2
LEAST_OVERLAP = 0.97
AROUND, RINGS = 10, 6  # 100 triangles


def write_scene(path, meshes):
    """A field of vases, each with a shape and a colour of its own."""
    import numpy as np
    from pxr import Gf, Usd, UsdGeom, Vt

    stage = Usd.Stage.CreateNew(str(path))
    UsdGeom.SetStageUpAxis(stage, "Y")
    chance = random.Random(1)
    side = math.ceil(math.sqrt(meshes))
    turns = np.arange(AROUND) * 2 * np.pi / AROUND
    outwards = np.stack([np.sin(turns), np.zeros(AROUND), np.cos(turns)], axis=1)
    here = np.arange((RINGS - 1) * AROUND).reshape(-1, AROUND)
    after = np.roll(here, -1, axis=1)
    corners = np.stack([here, after, after + AROUND, here + AROUND], axis=-1).ravel().tolist()

    def vectors(values):
        return Vt.Vec3fArray.FromNumpy(values.reshape(-1, 3).astype(np.float32))

    # In no order of depth, which would flatter or punish a depth test.
    for index, place in enumerate(chance.sample(range(meshes), meshes)):
        row, column = divmod(place, side)
        heights = np.linspace(0, chance.uniform(0.5, 1.6), RINGS)
        radii = np.array([chance.uniform(0.15, 0.38) for _ in range(RINGS - 1)] + [0.01])
        points = radii[:, None, None] * outwards + heights[:, None, None] * (0, 1, 0)
        normals = outwards - np.gradient(radii, heights)[:, None, None] * (0, 1, 0)
        mesh = UsdGeom.Mesh.Define(stage, f"/field/group{index // side}/vase{index}")
        mesh.CreateSubdivisionSchemeAttr("none")
        mesh.CreatePointsAttr(vectors(points))
        mesh.CreateNormalsAttr(vectors(normals / np.linalg.norm(normals, axis=2, keepdims=True)))
        mesh.CreateExtentAttr(vectors(np.stack([points.min((0, 1)), points.max((0, 1))])))
        mesh.CreateFaceVertexCountsAttr([4] * here.size)
        mesh.CreateFaceVertexIndicesAttr(corners)
        mesh.CreateDisplayColorAttr([tuple(chance.uniform(0.25, 0.9) for _ in range(3))])
        mesh.AddTranslateOp().Set((column - side / 2, 0, row - side / 2))

    lens = Gf.Camera()
    lens.SetPerspectiveFromAspectRatioAndFieldOfView(WIDTH / HEIGHT, 40, Gf.Camera.FOVVertical)
    lens.clippingRange = Gf.Range1f(0.5, 4 * side)
    lens.transform = Gf.Matrix4d().SetLookAt((0.3, 0.08 * side, 0.2 * side), (0, 0, -0.15 * side),
                                             (0, 1, 0)).GetInverse()
    UsdGeom.Camera.Define(stage, "/camera").SetFromCamera(lens)
    stage.Save()


def serve_storm(scene, picture):
    """Saves a picture, then answers each line of input with the median time of some frames."""
    from OpenGL import GL
    from pxr import CameraUtil, Gf, Glf, Usd, UsdGeom, UsdImagingGL
    from PySide6 import QtGui, QtOpenGL

    application = QtGui.QGuiApplication([])
    surface, context = QtGui.QOffscreenSurface(), QtGui.QOpenGLContext(application)
    surface.create()
    context.create()
    context.makeCurrent(surface)
    target = QtOpenGL.QOpenGLFramebufferObject(
        WIDTH, HEIGHT, QtOpenGL.QOpenGLFramebufferObject.Attachment.Depth)
    target.bind()
    GL.glViewport(0, 0, WIDTH, HEIGHT)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)

    stage = Usd.Stage.Open(scene)
    frustum = UsdGeom.Camera.Get(stage, "/camera").GetCamera().frustum
    engine = UsdImagingGL.Engine()
    engine.SetRendererAov("color")
    engine.SetRenderBufferSize(Gf.Vec2i(WIDTH, HEIGHT))
    engine.SetFraming(CameraUtil.Framing(Gf.Rect2i(Gf.Vec2i(0, 0), WIDTH, HEIGHT)))
    engine.SetCameraState(frustum.ComputeViewMatrix(), frustum.ComputeProjectionMatrix())
    sun = Glf.SimpleLight()
    sun.position, sun.ambient = (-0.4, 0.7, 0.6, 0), (0, 0, 0, 0)
    engine.SetLightingState([sun], Glf.SimpleMaterial(), (0.1, 0.1, 0.1, 1))
    settings = UsdImagingGL.RenderParams()
    settings.enableSceneMaterials = settings.enableSceneLights = False
    settings.enableSampleAlphaToCoverage = False
    settings.cullStyle = UsdImagingGL.CullStyle.CULL_STYLE_BACK
    settings.colorCorrectionMode = "disabled"
    settings.clearColor = (0, 0, 1, 1)

    def frame_ms():
        start = time.perf_counter()
        engine.Render(stage.GetPseudoRoot(), settings)
        GL.glFinish()
        return 1000 * (time.perf_counter() - start)

    frame_ms()
    frame_ms()
    target.toImage().convertToFormat(QtGui.QImage.Format.Format_RGB32).save(picture)
    # Storm always copies its picture to the bound framebuffer, which for one pixel costs nothing.
    pixel = QtOpenGL.QOpenGLFramebufferObject(1, 1)
    pixel.bind()
    frame_ms()
    print(GL.glGetString(GL.GL_RENDERER).decode(), flush=True)
    for _ in sys.stdin:
        print(statistics.median(frame_ms() for _ in range(FRAMES)), flush=True)
    os._exit(0)  # Qt and Storm would each free the other's objects


class Storm:
    def __init__(self, scene, picture, culls_on_gpu):
        self.name = f"Storm, culling on the {'GPU' if culls_on_gpu else 'CPU'}"
        self.process = subprocess.Popen(
            ["xvfb-run", "-a", sys.executable, __file__, "--storm", scene, picture], text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env={**os.environ, "HDX_MSAA_SAMPLE_COUNT": "1",
                 "HD_ENABLE_GPU_FRUSTUM_CULLING": str(int(culls_on_gpu))})
        self.renderer = self.process.stdout.readline().strip()
        if not self.renderer:
            sys.exit("Storm did not start.")

    def frame_ms(self):
        print(file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


def play(rigscale, scene, picture):
    done = subprocess.run(
        [rigscale, "play", scene, "--cull", "frustum", "--lod", "off", "--threads", "max", "--size",
         f"{WIDTH}x{HEIGHT}", "--frames", str(FRAMES), "--repeats", "1", "--snapshot", picture,
         "--json"], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout)["points"][0]


def overlap(theirs, ours):
    """Of the pixels that either picture covers, the share that both do."""
    import numpy as np
    from PySide6.QtGui import QImage

    def covered(path, contrast):
        image = QImage(str(path)).convertToFormat(QImage.Format.Format_RGB32)
        pixels = np.array(image.constBits()).reshape(HEIGHT, WIDTH, 4)[..., :3].astype(int)
        return np.abs(pixels - pixels[0, 0]).max(axis=2) > contrast

    # Storm's copy of its picture blurs the edges into its blue backdrop.
    first, second = covered(theirs, 100), covered(ours, 2)
    return (first & second).sum() / max((first | second).sum(), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rigscale")
    parser.add_argument("--meshes", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("build/storm"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    scene = options.out / f"vases-{options.meshes}.usdc"
    theirs, ours = options.out / "storm.png", options.out / "rigscale.png"
    if not scene.exists():
        write_scene(scene, options.meshes)

    storms = [Storm(scene, theirs, culls_on_gpu) for culls_on_gpu in (True, False)]
    times = {storm.name: [] for storm in storms}
    own = []
    for _ in range(options.rounds):
        point = play(options.rigscale, scene, ours)
        own.append(point["frame_ms"]["median"])
        for storm in storms:
            times[storm.name].append(storm.frame_ms())
    for storm in storms:
        storm.process.communicate()

    best = min(times.values(), key=statistics.median)
    ratios = sorted(a / b for a, b in zip(best, own))
    shared = overlap(theirs, ours)
    print(f"{options.meshes} meshes of {2 * AROUND * (RINGS - 1)} triangles, "
          f"{point['draw']['in_view']:.0%} in view, on {storms[0].renderer}")
    for name, values in {**times, "rigscale": own}.items():
        print(f"{name:<28}{statistics.median(values):8.1f} ms")
    print(f"ratio {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f}); "
          f"{theirs} and {ours} overlap by {shared:.1%}")
    return 0 if shared >= LEAST_OVERLAP and statistics.median(ratios) >= TARGET else 1


def usd_python():
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return os.environ.get("RIGSCALE_USD_PYTHON") or f"{data}/rigscale/usd/bin/python"


if __name__ == "__main__":
    if sys.argv[1:2] == ["--storm"]:
        serve_storm(*sys.argv[2:])
    if sys.argv[1:2] != ["--with-usd"]:
        os.execvp(usd_python(), [usd_python(), "-B", __file__, "--with-usd", *sys.argv[1:]])
    del sys.argv[1]
    sys.exit(main())
