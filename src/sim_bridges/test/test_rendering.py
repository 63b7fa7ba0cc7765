import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from sim_bridges.mujoco_world.cameras import Cameras, mujoco  # imported after the choice of OpenGL back end
from sim_bridges.mujoco_world.culling import renderer
from sim_bridges.mujoco_world.culling.painter import GL, Painter
from vla_core.spec import CameraSpec

SPECS = {"fixed": CameraSpec("fixed", 128, 96, 45, 10), "moving": CameraSpec("moving", 80, 112, 75, 10)}
LIGHT = '<light pos="1 1 3" dir="-.3 -.3 -1" castshadow="false"/>'


def words(values):
    return " ".join(f"{value:.6g}" for value in np.ravel(values))


def lumpy_mesh(rng, name, count, textured):
    """A crumpled ball, with triangles of every shape that hide one another."""
    points = rng.normal(size=(count, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    faces = ConvexHull(points).simplices
    inward = np.linalg.det(points[faces]) < 0
    faces[inward] = faces[inward, ::-1]
    coordinates = f'texcoord="{words(points[:, :2])}"' if textured else ""
    points *= rng.uniform(0.05, 0.15, 3) * rng.uniform(0.93, 1, (count, 1))
    return f'<mesh name="{name}" vertex="{words(points)}" face="{words(faces)}" {coordinates}/>'


def build(seed, mirror="box", extra=""):
    rng = np.random.default_rng(seed)
    geoms = [
        'type="mesh" mesh="textured" material="flat"',
        'type="mesh" mesh="textured" material="flat"',
        'type="mesh" mesh="bare" rgba=".9 .3 .2 1"',
        'type="mesh" mesh="bare" material="cube"',
        'type="mesh" mesh="coarse" material="flat"',
        'type="mesh" mesh="coarse" rgba=".2 .9 .3 .4"',
        'type="box" size=".05 .05 .05" material="cube"',
        'type="box" size=".08 .03 .1" rgba=".2 .3 .9 .5"',
        'type="capsule" size=".03 .08" material="flat"',
        'type="cylinder" size=".05 .07" rgba="1 1 0 .6"',
        'type="ellipsoid" size=".03 .05 .07"',
    ]
    bodies = "".join(f'<body mocap="true"><geom {geom} contype="0" conaffinity="0"/></body>' for geom in geoms)
    model = mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <statistic extent="2"/>
      <visual><quality numquads="{4 if seed % 2 else 7}" shadowsize="256"/></visual>
      <asset>
        <texture type="skybox" builtin="gradient" rgb1=".9 .9 1" rgb2=".2 .3 .4" width="32" height="32"/>
        <texture name="flat" type="2d" builtin="checker" rgb1="1 .8 .1" rgb2=".1 .3 .8" width="64" height="64"/>
        <texture name="cube" type="cube" builtin="checker" rgb1="1 1 1" rgb2=".6 0 .6" width="32"/>
        <material name="flat" texture="flat" texrepeat="3 2" emission=".1"/>
        <material name="cube" texture="cube" texuniform="true" specular=".9"/>
        <material name="floor" texture="flat" texuniform="true" reflectance="{0.3 * (mirror == "plane")}"/>
        <material name="slab" rgba=".3 .3 .3 1" reflectance="{0.6 * (mirror == "box")}"/>
        {lumpy_mesh(rng, "textured", 3000, True)}{lumpy_mesh(rng, "bare", 3000, False)}
        {lumpy_mesh(rng, "coarse", 30, False)}
      </asset>
      <worldbody>
        {LIGHT}<light directional="true" dir="1 0 -1" castshadow="false"/>{extra}
        <geom type="plane" size=".8 .8 .1" material="floor"/>
        <geom name="slab" type="box" size=".25 .2 .02" pos="0 0 .02" euler="0 0 20" material="slab"/>
        <site name="lamp" size=".06" pos=".1 .1 .2" rgba="1 0 0 0"/>
        <camera name="fixed" pos="0 -.8 .5" euler="65 0 0"/>
        {bodies}
        <body name="hand" mocap="true"><camera name="moving" fovy="75" mode="targetbody" target="world"/></body>
      </worldbody>
    </mujoco>""")
    return model, mujoco.MjData(model)


def episode(model, data, seed, length):
    """Each step moves a few bodies, by a hair or by a leap, into one another and across the cameras."""
    rng = np.random.default_rng(seed)
    for step in range(length):
        for body in np.flatnonzero(rng.random(model.nmocap) < (0.2 if step else 1)):
            if step and rng.random() < 0.4:
                data.mocap_pos[body] += rng.normal(size=3) * 10 ** rng.uniform(-8, -2)
            else:
                data.mocap_pos[body] = rng.uniform((-0.45, -0.45, 0.02), (0.45, 0.45, 0.35))
                data.mocap_quat[body] = rng.normal(size=4)
        if step % 5 == 4:
            model.site("lamp").rgba[3] = rng.choice([0, 0.5, 1, -1])
        if step % 7 == 6:
            model.geom_rgba[rng.integers(2, model.ngeom), :3] = rng.random(3)
        if step % 11 == 10:
            model.light_diffuse[0] = rng.random(3)
        if step % 13 == 12:
            model.mat_reflectance[:] *= 0.9
        mujoco.mj_forward(model, data)
        yield step


@pytest.fixture
def painted(monkeypatch):
    """How many triangles each culled frame drew."""
    counts, paint = [], Painter.paint

    def counting(self, passes, eye, visible, reflected):
        counts.append(visible.first[-1])
        paint(self, passes, eye, visible, reflected)

    monkeypatch.setattr(Painter, "paint", counting)
    context = mujoco.GLContext(8, 8)
    context.make_current()
    name = GL.glGetString(GL.GL_RENDERER)
    context.free()
    if not name.startswith(b"llvmpipe"):
        pytest.skip("Only llvmpipe's frames are culled.")
    return counts


def assert_equal_to_plain(model, data, steps):
    with closing(Cameras(model, SPECS)) as exact, closing(Cameras(model, SPECS, quality="plain")) as plain:
        for step in steps:
            for name in SPECS:
                depth = step % 9 == 8
                ours, theirs = exact.render(data, name, depth), plain.render(data, name, depth)
                assert np.array_equal(ours.rgb, theirs.rgb), (step, name)
                assert np.array_equal(ours.depth, theirs.depth), (step, name)


@pytest.mark.parametrize(("seed", "mirror"), [(1, "box"), (2, "plane"), (3, "none"), (4, "box")])
def test_exact_frames_equal_plain_ones_and_draw_few_triangles(seed, mirror, painted, caplog):
    model, data = build(seed, mirror)
    assert_equal_to_plain(model, data, episode(model, data, seed, 60))
    assert not caplog.records
    assert len(painted) > 60
    assert np.mean(painted) < model.nmeshface / 4


@pytest.mark.parametrize(
    "extra",
    [LIGHT.replace("false", "true"), '<geom type="plane" size="0 0 1" pos="0 0 -1"/>'],
    ids=["shadows", "endless plane"],
)
def test_what_culling_cannot_draw_is_drawn_in_full(extra, painted):
    model, data = build(5, extra=extra)
    assert_equal_to_plain(model, data, episode(model, data, 5, 3))
    assert not painted


def test_a_rasteriser_that_samples_elsewhere_is_noticed_on_the_first_frame(painted, monkeypatch, caplog):
    monkeypatch.setattr(renderer, "can_cull", lambda context: True)
    monkeypatch.setitem(renderer.SAMPLE_POSITIONS, 4, renderer.SAMPLE_POSITIONS[4][::-1])
    model, data = build(6)
    assert_equal_to_plain(model, data, episode(model, data, 6, 4))
    assert len(painted) == 1
    assert "drawn in full" in caplog.text


def test_a_still_scene_is_not_drawn_again_and_its_frames_are_the_callers_own(painted):
    model, data = build(7)
    next(episode(model, data, 7, 1))
    with closing(Cameras(model, SPECS)) as cameras:
        first = cameras.render(data, "fixed", False).rgb
        cameras.render(data, "fixed", False).rgb[:] = 0
        assert np.array_equal(cameras.render(data, "fixed", False).rgb, first)
    assert len(painted) == 1


def test_fast_frames_look_alike_and_do_not_depend_on_earlier_ones(caplog):
    model, data = build(8, "none")
    with closing(Cameras(model, SPECS, quality="fast")) as fast:
        for step in episode(model, data, 8, 30):
            frames = {name: fast.render(data, name, False).rgb for name in SPECS}
            if step % 10 != 9:
                continue
            for quality, tolerance in (("fast", 0), ("plain", 4)):
                with closing(Cameras(model, SPECS, quality=quality)) as fresh:
                    for name, frame in frames.items():
                        assert np.abs(fresh.render(data, name, False).rgb - frame.astype(int)).mean() <= tolerance
    assert not caplog.records
    assert model.vis.quality.offsamples == 4


def test_an_enlarged_frame_changes_no_later_frame():
    model, data = build(7)
    next(episode(model, data, 7, 1))
    with closing(Cameras(model, SPECS)) as cameras:
        before = cameras.render(data, "fixed", True)
        assert len(cameras.render(data, "fixed", True, min_height=300).depth) == 300
        after = cameras.render(data, "fixed", True)
    assert np.array_equal(after.rgb, before.rgb)
    assert np.array_equal(after.depth, before.depth)


def test_a_scene_of_primitives_never_imports_numba():
    script = """
import sys
from sim_bridges.mujoco_world.cameras import Cameras, CameraSpec, mujoco
model = mujoco.MjModel.from_xml_string('<mujoco><worldbody><geom size="1"/><camera name="c"/></worldbody></mujoco>')
data = mujoco.MjData(model)
mujoco.mj_forward(model, data)
cameras = Cameras(model, {"c": CameraSpec("c", 8, 8, 45, 10)})
cameras.render(data, "c", False)
cameras.close()
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
