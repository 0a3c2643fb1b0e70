"""Turns a mesh prim into points, blend shapes and a skin."""

from __future__ import annotations

from typing import Any

import numpy as np
from pxr import UsdGeom, UsdSkel

from usd_model import WEIGHTS, Array, BadFile, Mesh, Model, Skin, Target, Track
from usd_transforms import EARLIEST, Skeleton, set_local


def values_of(attribute: Any) -> Array:
    values = attribute.Get(EARLIEST)
    return np.array([] if values is None else values)


def triangles_of(prim: Any) -> Array:
    """A fan for each face."""
    mesh = UsdGeom.Mesh(prim)
    if not mesh:
        return ()
    counts = values_of(mesh.GetFaceVertexCountsAttr()).astype(np.int64)
    corners = values_of(mesh.GetFaceVertexIndicesAttr())
    if (counts < 0).any() or counts.sum() != len(corners):
        raise BadFile(f"the faces of {prim.GetPath()} do not match their list of corners.")
    first = np.repeat(np.cumsum(counts) - counts, counts)
    last = np.flatnonzero(np.arange(len(corners)) - first >= 2)
    return np.stack([corners[first[last]], corners[last - 1], corners[last]], axis=1)


def add_mesh(model: Model, prim: Any, node: int) -> Mesh | None:
    points = UsdGeom.PointBased(prim).GetPointsAttr()
    positions = values_of(points)
    if len(positions) == 0:
        return None
    if points.GetNumTimeSamples() > 1:
        model.omit("animated points are held at their first sample", prim.GetPath())
    model.nodes[node].mesh = len(model.meshes)
    model.meshes.append(Mesh(positions, triangles_of(prim)))
    return model.meshes[-1]


def check_mesh(mesh: Mesh, path: Any) -> None:
    """Finds early the faults for which the whole rig would be refused."""
    corners = np.asarray(mesh.triangles)
    if corners.size and not 0 <= corners.min() <= corners.max() < len(mesh.positions):
        raise BadFile(f"{path} has a face with a point that the mesh lacks.")
    arrays = [mesh.positions, mesh.weights, *(target.deltas for target in mesh.targets)]
    if not all(np.isfinite(values).all() for values in arrays):
        raise BadFile(f"{path} holds a number that is not finite.")


def target_of(offsets: Array, indices: Array, count: int, path: Any) -> Target:
    """Without indices, there is an offset for every point."""
    offsets = np.array([] if offsets is None else offsets).reshape(-1, 3)
    if len(offsets) == 0:
        return Target((), ())
    if len(indices) == 0:
        indices = np.arange(count)
    if len(indices) != len(offsets) or indices.min() < 0 or indices.max() >= count:
        raise BadFile(f"the blend shape {path} does not fit the {count} points of its mesh.")
    vertices, entry = np.unique(indices, return_inverse=True)
    deltas = np.zeros((len(vertices), 3))
    np.add.at(deltas, entry, offsets)
    moved = deltas.any(axis=1)
    return Target(vertices[moved], deltas[moved])


def add_shapes(model: Model, prim: Any, node: int, skeleton: Skeleton | None) -> None:
    binding, mesh = UsdSkel.BindingAPI(prim), model.meshes[model.nodes[node].mesh]
    names = list(binding.GetBlendShapesAttr().Get() or [])
    paths = binding.GetBlendShapeTargetsRel().GetTargets() if names else []
    if len(names) != len(paths):
        raise BadFile(f"{prim.GetPath()} has {len(names)} blend shapes but {len(paths)} targets.")
    for name, path in zip(names, paths):
        shape = UsdSkel.BlendShape(prim.GetStage().GetPrimAtPath(path))
        if not shape:
            model.omit("blend shapes that the stage lacks are left out", path)
            continue
        offsets = {1.0: shape.GetOffsetsAttr().Get()}
        for inbetween in shape.GetInbetweens():
            if inbetween.GetWeight() in (0, *offsets):
                model.omit("in-between shapes at 0 or at a repeated weight are left out", path)
            else:
                offsets[inbetween.GetWeight()] = inbetween.GetOffsets()
        indices = values_of(shape.GetPointIndicesAttr())
        mesh.target_names.append(name)
        mesh.stops.append(sorted(offsets))
        mesh.targets += [target_of(offsets[stop], indices, len(mesh.positions), path)
                         for stop in sorted(offsets)]
    if mesh.target_names and skeleton and skeleton.animation:
        add_weight_track(model, node, mesh.target_names, skeleton.animation)


def add_weight_track(model: Model, node: int, names: list[str], animation: Any) -> None:
    order = list(animation.GetBlendShapeOrder())
    times = list(animation.GetBlendShapeWeightTimeSamples()) or [0]
    samples = [animation.ComputeBlendShapeWeights(time) or [] for time in times]
    if any(len(sample) != len(order) for sample in samples):
        model.omit("animations without a weight for each of their blend shapes are not played",
                   animation.GetPrim().GetPath())
    elif set(order) & set(names):
        by_name = [dict(zip(order, sample)) for sample in samples]
        values = [[weights.get(name, 0) for name in names] for weights in by_name]
        model.tracks.append(Track(node, WEIGHTS, times, values))


def bind(model: Model, node: int, query: Any, skeleton: Skeleton) -> None:
    """Skins the mesh of `node`."""
    path = query.GetPrim().GetPath()
    if len(skeleton.binds) != len(skeleton.nodes):
        raise BadFile(f"the skeleton of {path} lacks a bind transform for each joint.")
    mesh = model.meshes[model.nodes[node].mesh]
    count = len(mesh.positions)
    joints, weights = influences_of(model, query, skeleton, count)
    used, joints = np.unique(joints, return_inverse=True)
    mesh.influences, mesh.joints, mesh.weights = weights.shape[1], joints, weights
    if query.GetSkinningMethod() == "dualQuaternion":
        mesh.dual_shares = np.ones(count)
    model.nodes[node].skin = len(model.skins)
    model.skins.append(Skin([skeleton.nodes[joint] for joint in used],
                            [inverse_bind(query, skeleton, joint) for joint in used]))


def inverse_bind(query: Any, skeleton: Skeleton, joint: int) -> Array:
    return query.GetGeomBindTransform(EARLIEST) * skeleton.binds[int(joint)].GetInverse()


def influences_of(model: Model, query: Any, skeleton: Skeleton, count: int) -> tuple[Array, Array]:
    """A row of the skeleton's joints and a row of weights for each of `count` points."""
    path = query.GetPrim().GetPath()
    found = query.ComputeVaryingJointInfluences(count, EARLIEST)
    if not found:
        raise BadFile(f"the joint indices and weights of {path} do not fit its {count} points.")
    joints, weights = (np.array(values).reshape(count, -1) for values in found)
    if (weights < 0).any():
        model.omit("negative skin weights are left out", path)
    weights = np.maximum(weights, 0)
    if (abs(weights.sum(axis=1) - 1) > 1e-2).any():
        model.omit("skin weights that do not sum to 1 are scaled so that they do", path)

    # A mesh may have its own list of joints: any of the skeleton's, in any order.
    own = list(query.GetJointOrder() or skeleton.names)
    index_of = {name: index for index, name in enumerate(skeleton.names)}
    weighted = joints[weights > 0]
    if len(weighted) == 0:
        raise BadFile(f"the joint weights of {path} are all zero.")
    for joint in np.unique(weighted):
        if not 0 <= joint < len(own):
            raise BadFile(f"{path} names joint {joint}, but has {len(own)} joints.")
        if own[joint] not in index_of:
            raise BadFile(f"{path} is bound to the joint '{own[joint]}', which its skeleton lacks.")
    remap = np.array([index_of.get(name, 0) for name in own])
    return remap[np.where(weights > 0, joints, weighted[0])], weights


def bind_to_one_joint(model: Model, node: int, query: Any, skeleton: Skeleton) -> bool:
    """Parents `node` to its joint, if it is rigidly bound to just one."""
    if not query.IsRigidlyDeformed() or len(skeleton.binds) != len(skeleton.nodes):
        return False
    joints, weights = influences_of(model, query, skeleton, 1)
    if len(set(joints[weights > 0])) != 1:
        return False
    joint = joints[weights > 0][0]
    model.nodes[node].parent = skeleton.nodes[joint]
    set_local(model.nodes[node], inverse_bind(query, skeleton, joint))
    return True
