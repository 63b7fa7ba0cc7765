"""Props from a scene file's entries."""

from dataclasses import replace

import numpy as np

from sim_bridges.desk.scenes.asset_files import AssetFiles
from sim_bridges.desk.scenes.schema import MAX_LENGTH_M, CameraEntry, ObjectEntry, ShapeEntry, TableEntry
from vla_core.geometry import Pose, vector3
from vla_core.status import Refused
from vla_description import desk
from vla_description.catalogue import KINDS
from vla_description.meshes import rectangle
from vla_description.palette import GREY, NAMED_COLOURS
from vla_description.parts import (
    CameraMount,
    Colour,
    Part,
    Prop,
    at,
    ball,
    box,
    hidden,
    look_at,
    rod,
    solid_outline,
    surface,
    with_origin_underneath,
)
from vla_description.textures import TABLE_PATTERNS

DEFAULT_MASS_KG = 0.1
MIN_OBJECT_SIZE_M = 0.005
TABLE_TEXTURE_PX = 768
TABLE_DECAL_HEIGHT_M = 0.0001  # over the top, so that it is drawn in front
MIN_UPRIGHT_TILT_M = 1e-3  # a camera that is nearer to straight above its target has the image's top towards the arm


def table_prop(entry: TableEntry, files: AssetFiles) -> Prop:
    table = desk.table(entry.colour)
    if entry.texture:
        texture = files.texture(entry.texture)
    elif entry.pattern in TABLE_PATTERNS:
        texture = TABLE_PATTERNS[entry.pattern](entry.colour, TABLE_TEXTURE_PX).texture
    else:
        return table
    top = rectangle(*np.multiply(2, desk.TOP_HALF_SIZE_M))
    return replace(table, parts=(*table.parts, surface(top, texture, (*desk.TOP_CENTRE_M, TABLE_DECAL_HEIGHT_M))))


def camera_mount(entry: CameraEntry | None) -> CameraMount:
    if entry is None:
        return desk.MAIN_CAMERA
    straight_down = np.hypot(*np.subtract(entry.position, entry.look_at)[:2]) < MIN_UPRIGHT_TILT_M
    pose = look_at(vector3(entry.position), vector3(entry.look_at), (-1, 0, 0) if straight_down else (0, 0, 1))
    return replace(desk.MAIN_CAMERA, pose=pose, fovy_deg=entry.fovy)


def object_prop(name: str, entry: ObjectEntry, files: AssetFiles) -> Prop:
    """At its position, if it has one."""
    if entry.parts:
        shapes = [
            part.moved(Pose(vector3(each.offset)))
            for each in entry.parts
            for part in _oriented(_shape_parts(each, entry.colour, files), each)
        ]
    else:
        shapes = _shape_parts(entry, None, files)
    parts = _oriented(shapes, entry)
    size = np.ptp(solid_outline(parts), axis=0).max()
    if not MIN_OBJECT_SIZE_M <= size <= MAX_LENGTH_M:
        raise Refused(
            f"'{name}' is {size:.3g} m across, and must be from {MIN_OBJECT_SIZE_M} to {MAX_LENGTH_M:g} m. "
            "For a mesh in millimetres, give `scale: 0.001`."
        )
    x, y, z, *_ = (*entry.position, 0.0, 0.0, 0.0)
    pose = at((x, y, z), (0, 0, np.radians(entry.yaw or 0)))
    usual_mass = KINDS[entry.model].mass_kg if entry.model else DEFAULT_MASS_KG
    mass = None if entry.fixed else entry.mass or usual_mass
    return Prop(name, entry.words, parts, pose, mass, uniform_density=True)


def _oriented(parts: list[Part], entry: ShapeEntry) -> tuple[Part, ...]:
    """Scaled, rotated, and stood on the origin. A mesh is given its collision shapes once it is upright."""
    rotation = at((0, 0, 0), vector3(np.radians(entry.rotation)))
    oriented = with_origin_underneath(part.scaled(entry.scale).moved(rotation) for part in parts)
    if entry.collision == "hull":
        return oriented
    (mesh,) = oriented
    return (*hidden(*_fitted_collision(mesh, entry.collision)), replace(mesh, solid=False))


def _shape_parts(entry: ShapeEntry, inherited: Colour | None, files: AssetFiles) -> list[Part]:
    colour = entry.colour or inherited
    if entry.model:
        kind = KINDS[entry.model]
        return list(kind.parts(colour or NAMED_COLOURS[kind.colours[0]]))
    colour = colour or GREY
    if entry.mesh:
        mesh = files.mesh(entry.mesh, textured=bool(entry.texture))
        return [replace(surface(mesh, files.texture(entry.texture) if entry.texture else colour), solid=True)]
    if entry.box:
        return [box((0, 0, 0), vector3(np.divide(entry.box, 2)), colour)]
    if entry.cylinder:
        diameter, height = entry.cylinder
        return [rod((0, 0, 0), (0, 0, height), diameter / 2, colour)]
    if entry.sphere:
        return [ball((0, 0, 0), entry.sphere / 2, colour)]
    return _container(entry.container, colour)


def _container(inner_size: tuple[float, ...], colour: Colour) -> list[Part]:
    *widths, height = inner_size
    return list(desk.Container("", "", Pose(), tuple(width / 2 for width in widths), height, colour).prop.parts)


def _fitted_collision(mesh: Part, collision: str) -> list[Part]:
    """Primitives that fill the bounding box of a mesh which stands on the origin."""
    length, width, height = np.multiply(2, mesh.shape.half_size).tolist()
    walls = 4 * desk.HALF_WALL_M
    if collision == "box":
        return [Part(mesh.shape, mesh.colour)]
    if collision == "cylinder":
        return [rod((0, 0, 0), (0, 0, height), min(length, width) / 2, mesh.colour)]
    if min(length, width) <= walls:
        raise Refused(f"A mesh that is {min(length, width):.3g} m wide is too narrow for `collision: {collision}`.")
    if collision == "container":
        return _container((length - walls, width - walls, height), mesh.colour)
    return _container((min(length, width) - walls, height), mesh.colour)
