"""Converts the USD file on standard input, and answers as isolate.h says."""

from __future__ import annotations

import math
import os
import re
import sys
import tempfile
from typing import Any, Callable, NoReturn

import numpy as np
from pxr import Ar, Sdf, Tf, Usd, UsdGeom, UsdSkel

from usd_meshes import add_mesh, add_shapes, bind, bind_to_one_joint, check_mesh
from usd_model import NONE, BadFile, Model
from usd_transforms import EARLIEST, Skeleton, add_prim_node

ANSWER_DESCRIPTOR = 3
BAD_FILE_STATUS = 2
OUT_OF_MEMORY_STATUS = 4
WITH_INSTANCES = Usd.TraverseInstanceProxies()


def open_layer(path: str, content: bytes, scratch: str) -> Any:
    """OpenUSD goes by a file's name, and takes neither gzip nor a byte-order mark."""
    kind = {b"PK": "usdz", b"PX": "usdc"}.get(content[:2], "usda")
    with open(path, "rb") as file:
        as_it_is = file.read(2) == content[:2]
    # OpenUSD's names are UTF-8, and it reads brackets as a path into a package.
    plain_name = path.isprintable() and "[" not in os.path.basename(path)
    if as_it_is and plain_name and path.endswith((f".{kind}", ".usd")[:1 if kind == "usdz" else 2]):
        return Sdf.Layer.FindOrOpen(path)
    copy = os.path.join(scratch, f"copy.{kind}")
    with open(copy, "wb") as output:
        output.write(content)
    layer = Sdf.Layer.FindOrOpen(copy)
    if not layer or kind == "usdz" or not os.path.dirname(path).isprintable():
        return layer
    # In memory only, but beside the file, so that relative asset paths still lead somewhere.
    name = os.path.join(os.path.dirname(path), f"{os.path.basename(scratch)}.{kind}")
    anchored = Sdf.Layer.New(layer.GetFileFormat(), name)
    anchored.TransferContent(layer)
    return anchored


class Converter:
    """If the rig is `drawn`, broken meshes are left out, and so is what plays better as a set."""

    def __init__(self, stage: Any, drawn: bool) -> None:
        self.stage = stage
        self.drawn = drawn
        self.taken: dict[Any, int] = {}  # by path: the node of each drawn mesh, or NONE if broken
        self.model = Model(stage.GetTimeCodesPerSecond())
        self.cache = UsdSkel.Cache()
        self.node_of: dict[Any, int] = {}  # by path
        self.skeletons: dict[Any, Skeleton] = {}  # by path
        self.bindings: dict[Any, tuple[Any, Any]] = {}  # by path: a skinning query and a skeleton

    def convert(self) -> Model:
        if not self.model.codes_per_second > 0:
            raise BadFile(f"timeCodesPerSecond is {self.model.codes_per_second}.")
        for error in self.stage.GetCompositionErrors():
            self.model.omit("parts that could not be composed are left out", first_line(error))
        prims = []
        walk = iter(Usd.PrimRange.Stage(self.stage, WITH_INSTANCES))
        for prim in walk:
            prims.append(prim)
            if prim.IsA(UsdGeom.PointInstancer):
                walk.PruneChildren()
            elif prim.IsA(UsdSkel.Root):
                self.find_bindings(UsdSkel.Root(prim))
        if self.drawn:
            prims = self.without_scenery(prims)
        for prim in prims:
            parent = self.node_of.get(prim.GetPath().GetParentPath(), NONE)
            if prim.GetPath() in self.bindings and self.is_skinned(prim):
                # Skinning takes the place of the prim's own transform.
                self.node_of[prim.GetPath()] = self.model.add_node(prim.GetName(), parent)
            else:
                self.node_of[prim.GetPath()] = add_prim_node(self.model, prim, parent)
        for prim in prims:
            if prim.IsA(UsdSkel.Skeleton):
                self.add_skeleton(prim)
        for prim in prims:
            (self.add_if_sound if self.drawn else self.add_geometry)(prim)
        if not self.model.meshes and not self.skeletons:
            faults = self.stage.GetCompositionErrors()
            raise BadFile("the stage has no meshes and no skeletons"
                          + (f": {first_line(faults[0])}." if faults else ".")
                          + "\nOpen the layer that holds or refers to the character.")
        return self.model

    def without_scenery(self, prims: list[Any]) -> list[Any]:
        """Keeps the meshes of characters, the skeletons, and the prims above them."""
        roots = [prim.GetPath() for prim in prims if prim.IsA(UsdSkel.Root)]
        kept = set()
        for prim in prims:
            path = prim.GetPath()
            carried = (prim.IsA(UsdGeom.Mesh) and any(map(path.HasPrefix, roots))
                       and not UsdGeom.Mesh(prim).GetPointsAttr().ValueMightBeTimeVarying())
            if carried or path in self.bindings or prim.IsA(UsdSkel.Skeleton):
                kept.update(path.GetPrefixes())
        return [prim for prim in prims if prim.GetPath() in kept]

    def add_if_sound(self, prim: Any) -> None:
        model, path = self.model, prim.GetPath()
        if prim.IsA(UsdGeom.Gprim) != prim.IsA(UsdGeom.Mesh) or prim.IsA(UsdGeom.PointInstancer):
            return
        node = model.nodes[self.node_of[path]] if prim.IsA(UsdGeom.Mesh) else None
        meshes, skins, tracks = len(model.meshes), len(model.skins), len(model.tracks)
        try:
            self.add_geometry(prim)
            for mesh in model.meshes[meshes:]:
                check_mesh(mesh, path)
                self.taken[path] = self.node_of[path]
        except BadFile as error:
            if node is None:
                raise
            del model.meshes[meshes:], model.skins[skins:], model.tracks[tracks:]
            node.mesh = node.skin = self.taken[path] = NONE
            model.omit(f"{str(error).rstrip('.')}, so this mesh is skipped", path)

    def find_bindings(self, root: Any) -> None:
        self.cache.Populate(root, WITH_INSTANCES)
        for binding in self.cache.ComputeSkelBindings(root, WITH_INSTANCES):
            for query in binding.GetSkinningTargets():
                self.bindings[query.GetPrim().GetPath()] = query, binding.GetSkeleton().GetPath()

    def is_skinned(self, prim: Any) -> bool:
        return bool(self.bindings[prim.GetPath()][0].HasJointInfluences())

    def add_skeleton(self, prim: Any) -> None:
        query = self.cache.GetSkelQuery(UsdSkel.Skeleton(prim))
        if not query:
            raise BadFile(f"the skeleton {prim.GetPath()} is not valid: each joint must come "
                          "after its parent.")
        self.skeletons[prim.GetPath()] = Skeleton(self.model, query, self.node_of[prim.GetPath()])

    def add_geometry(self, prim: Any) -> None:
        model, path = self.model, prim.GetPath()
        node = self.node_of[path]
        query, skeleton_path = self.bindings.get(path, (None, None))
        skeleton = self.skeletons.get(skeleton_path)
        skinned = skeleton is not None and self.is_skinned(prim)
        follows_joint = skeleton and skinned and bind_to_one_joint(model, node, query, skeleton)
        if prim.IsA(UsdGeom.PointInstancer):
            self.add_instances(UsdGeom.PointInstancer(prim), node)
        elif prim.IsA(UsdGeom.Mesh):
            if not add_mesh(model, prim, node):
                return
            add_shapes(model, prim, node, skeleton)
            if skeleton and skinned and not follows_joint:
                bind(model, node, query, skeleton)
            elif not skinned and UsdSkel.BindingAPI(prim).GetJointWeightsAttr().HasAuthoredValue():
                model.omit("OpenUSD finds no valid skin (it needs a SkelRoot, SkelBindingAPI, a "
                           "skeleton, and indices like the weights), so these are rigid", path)
        elif prim.IsA(UsdGeom.Gprim):
            model.omit("geometry other than meshes is left out", path)
        elif skinned and not follows_joint:
            model.omit("transforms that are bound to several joints do not move", path)

    def add_instances(self, instancer: Any, parent: int) -> None:
        """Each mesh of each prototype becomes a node with instances, fixed at the first sample."""
        model, path = self.model, instancer.GetPath()
        placings = np.array(instancer.ComputeInstanceTransformsAtTime(
            EARLIEST, EARLIEST, instancer.IncludeProtoXform, instancer.IgnoreMask))
        choices = np.array(instancer.GetProtoIndicesAttr().Get(EARLIEST) or [])
        if len(placings) != len(choices):
            raise BadFile(f"the arrays of the point instancer {path} do not agree.")
        shown = np.array(instancer.ComputeMaskAtTime(EARLIEST) or [True] * len(choices), bool)
        prims = [instancer.GetPrim()]
        transforms = UsdGeom.XformCache(EARLIEST)
        for index, target in enumerate(instancer.GetPrototypesRel().GetTargets()):
            prototype = self.stage.GetPrimAtPath(target)
            places = placings[shown & (choices == index)]
            if not prototype or len(places) == 0:
                continue
            for prim in Usd.PrimRange(prototype, Usd.TraverseInstanceProxies(Usd.PrimIsActive)):
                prims.append(prim)
                if prim.IsA(UsdGeom.Mesh):
                    within = np.array(transforms.ComputeRelativeTransform(prim, prototype)[0])
                    node = model.add_node(prim.GetName(), parent)
                    model.nodes[node].instances = within @ places
                    add_mesh(model, prim, node)
        if any(map(has_animation, prims)):
            model.omit("instances of a point instancer are held in their first pose", path)


def has_animation(prim: Any) -> bool:
    return prim.IsA(UsdSkel.Skeleton) or any(
        attribute.GetNumTimeSamples() > 1 for attribute in prim.GetAuthoredAttributes())


def first_line(error: object) -> str:
    """What OpenUSD says, without the place in its own source that said it."""
    line = str(error).strip().partition("\n")[0]
    return re.sub(r"^Error in '.*?' at line \d+ in file .*? : '", "", line).rstrip("'. ")[:400]


def files_of(stage: Any) -> set[str]:
    """The layers that were read, and those that they name for variants or clips not in use."""
    paths = set()
    for layer in stage.GetUsedLayers():
        paths.add(layer.realPath)
        paths.update(layer.ComputeAbsolutePath(name) for name in layer.externalReferences if name)
    outer = (Ar.SplitPackageRelativePathOuter(path)[0] for path in paths)
    return {path for path in outer if os.path.isfile(path)}


def check_rates(stage: Any) -> None:
    """OpenUSD never finishes listing samples that a rate of 0, above them or theirs, rescales."""
    layers = stage.GetUsedLayers()
    for layer in layers:
        if 0 < abs(layer.timeCodesPerSecond) < math.inf:
            continue
        composes = layer.GetCompositionAssetDependencies()
        if any(each.ListAllTimeSamples() for each in (layers if composes else [layer])):
            raise BadFile(f"timeCodesPerSecond is {layer.timeCodesPerSecond} in the layer "
                          f"'{layer.GetDisplayName()}'.")


def open_stage(path: str, scratch: str) -> Any:
    layer = open_layer(os.path.abspath(path), sys.stdin.buffer.read(), scratch)
    if not layer:
        raise BadFile("OpenUSD cannot open the file.")
    stage = Usd.Stage.Open(layer, Usd.Stage.LoadAll)
    check_rates(stage)
    return stage


def answer(content: bytes, status: int) -> NoReturn:
    with open(ANSWER_DESCRIPTOR, "wb") as output:
        output.write(content)
    os._exit(status)  # tearing a large stage down takes long


def serve(path: str, convert: Callable[[Any, list[str]], bytes]) -> NoReturn:
    """Answers with what `convert` makes of the stage and the names of its files."""
    try:
        with tempfile.TemporaryDirectory(prefix="rigscale-") as scratch:
            stage = open_stage(path, scratch)
            files = sorted(name for name in files_of(stage) if not name.startswith(scratch))
            content = convert(stage, files)
    except MemoryError:
        answer(b"", OUT_OF_MEMORY_STATUS)
    except BadFile as error:
        answer(os.fsencode(str(error)), BAD_FILE_STATUS)
    except Tf.ErrorException as error:
        answer(os.fsencode(f"OpenUSD cannot read the file: {first_line(error)}."), BAD_FILE_STATUS)
    except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
        answer(os.fsencode(f"the stage cannot be read: {first_line(error)}."), BAD_FILE_STATUS)
    answer(content, 0)


def main(path: str, use: str) -> NoReturn:
    serve(path, lambda stage, files: Converter(stage, use == "drawn").convert().write(files))
