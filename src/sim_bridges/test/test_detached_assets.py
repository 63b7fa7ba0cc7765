"""A model without its images and visual meshes, against MuJoCo's own compilation and rendering of the whole."""

import gc
from contextlib import closing

import numpy as np
import pytest
from PIL import Image
from scipy.spatial import ConvexHull

from sim_bridges.mujoco_world import cameras  # first, for its choice of OpenGL back end
from sim_bridges.mujoco_world.appearance import mujoco, object_colours
from sim_bridges.mujoco_world.assets import disk_cache
from sim_bridges.mujoco_world.assets.detached import compile_detached
from vla_core.spec import CameraSpec

SPECS = {"eye": CameraSpec("eye", 96, 64, 45, 10)}
VISUAL = 'type="mesh" contype="0" conaffinity="0" group="1"'


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return disk_cache.cache_folder()


def write_mesh(path, rng, textured):
    """Off its origin and its axes, so that the compiler moves and turns its geoms."""
    points = rng.normal(size=(40, 3)) @ rng.uniform(-0.06, 0.06, (3, 3)) + rng.uniform(-0.1, 0.1, 3)
    faces = ConvexHull(points).simplices
    inward = np.linalg.det(points[faces] - points.mean(axis=0)) < 0
    faces[inward] = faces[inward, ::-1]
    lines = [f"v {x} {y} {z}" for x, y, z in points]
    lines += [f"vt {u} {v}" for u, v in rng.random((len(points), 2)) if textured]
    lines += ["f " + " ".join(f"{n}/{n}" if textured else str(n) for n in face) for face in faces + 1]
    path.write_text("\n".join(lines))


def scene_xml(folder, seed):
    rng = np.random.default_rng(seed)
    for name in ("painted", "bare", "solid"):
        write_mesh(folder / f"{name}{seed}.obj", rng, textured=name == "painted")
    Image.fromarray(rng.integers(0, 256, (21, 21, 3), np.uint8)).save(folder / f"{seed}.png")
    return f"""
    <mujoco>
      <compiler angle="radian" inertiagrouprange="0 0"/>
      <asset>
        <texture name="flat" type="2d" file="{folder}/{seed}.png" colorspace="{"sRGB" if seed % 2 else "linear"}"/>
        <texture name="cube" file="{folder}/{seed}.png"/>
        <material name="flat" texture="flat"/><material name="cube" texture="cube"/>
        <mesh name="painted" file="{folder}/painted{seed}.obj" scale="1 1.5 .8"/>
        <mesh name="solid" file="{folder}/solid{seed}.obj"/>
        <mesh name="bare" file="{folder}/bare{seed}.obj"/>
      </asset>
      <worldbody>
        <light pos="0 -1 2" castshadow="false"/><camera name="eye" pos="0 -1.2 0" euler="1.57 0 0"/>
        <body pos=".1 0 0">
          <freejoint/><geom type="mesh" mesh="solid"/>
          <body pos="-.4 0 .1"><geom {VISUAL} mesh="painted" material="flat" euler="1 2 3"/></body>
          <geom {VISUAL} mesh="painted" material="flat" pos=".2 0 -.2"/>
        </body>
        <geom {VISUAL} mesh="bare" material="cube" pos="-.2 0 -.2" quat="1 2 3 4"/>
      </worldbody>
    </mujoco>"""


def posed(model):
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return data


def frame_of_whole(xml):
    model = mujoco.MjModel.from_xml_string(xml)
    with closing(cameras.Cameras(model, SPECS, quality="plain")) as plain:
        return plain.render(posed(model), "eye", depth=False).rgb


def detached_cameras(xml):
    model, assets = compile_detached(xml)
    return cameras.Cameras(model, SPECS, quality="plain", assets=assets), posed(model)


@pytest.mark.parametrize("seed", range(4))
def test_the_model_equals_the_whole_one_but_for_its_assets(tmp_path, seed):
    xml = scene_xml(tmp_path, seed)
    whole = mujoco.MjModel.from_xml_string(xml)
    model, assets = compile_detached(xml)
    assert (list(assets.images), list(assets.meshes)) == ([0, 1], [0, 2])
    assert model.stat == whole.stat
    for name in dir(whole):
        if isinstance(getattr(whole, name), np.ndarray) and not name.startswith(("_", "mesh_", "tex_", "bvh_", "path")):
            np.testing.assert_array_equal(getattr(model, name), getattr(whole, name), name)
    assert object_colours(model, posed(model), 1, (0,), assets) == object_colours(whole, posed(whole), 1, (0,))


def test_scenes_that_share_a_context_keep_their_own_pixels_whatever_is_evicted(tmp_path, monkeypatch):
    monkeypatch.setattr("sim_bridges.mujoco_world.shared_context.BUDGET_BYTES", 0)
    scenes = [scene_xml(tmp_path, seed) for seed in range(3)]
    expected = list(map(frame_of_whole, scenes))
    assert expected[0].std() > 10
    kept, kept_data = detached_cameras(scenes[0])
    for index in (0, 1, 2, 0, 1):
        passing, data = detached_cameras(scenes[index])
        np.testing.assert_array_equal(passing.render(data, "eye", depth=False).rgb, expected[index])
        np.testing.assert_array_equal(kept.render(kept_data, "eye", depth=False).rgb, expected[0])
        if index:
            passing.close()
        del passing  # those of the first scene are never closed
        gc.collect()
    kept.close()


def test_a_changed_file_is_compiled_again(tmp_path):
    xml = scene_xml(tmp_path, 0)
    compile_detached(xml)
    Image.new("RGB", (4, 4), (1, 2, 3)).save(tmp_path / "0.png")
    model, assets = compile_detached(xml)
    assert assets.pixels(model, 0).tolist() == [[[1, 2, 3]] * 4] * 4


@pytest.mark.parametrize("damage", ["cut short", "not a folder"])
def test_a_damaged_cache_changes_no_pixel(tmp_path, cache, damage):
    xml = scene_xml(tmp_path, 0)
    if damage == "cut short":
        compile_detached(xml)
        for file in cache.iterdir():
            file.write_bytes(file.read_bytes()[:500])
    else:
        (tmp_path / "cache").touch()
    ours, data = detached_cameras(xml)
    with closing(ours):
        np.testing.assert_array_equal(ours.render(data, "eye", depth=False).rgb, frame_of_whole(xml))


def test_the_cache_keeps_to_its_size(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(disk_cache, "MAX_CACHE_BYTES", 20_000)
    for seed in range(3):
        compile_detached(scene_xml(tmp_path, seed))
    assert 0 < sum(file.stat().st_size for file in cache.iterdir()) <= 20_000
