import mujoco

from sim_bridges.mujoco_world.objects import ObjectReader

MODEL = """
<mujoco>
  <asset>
    <texture name="leaves" type="2d" builtin="checker" rgb1="0.1 0.6 0.2" rgb2="0.2 0.5 0.1" width="8" height="8"/>
    <material name="leaves" texture="leaves"/>
    <mesh name="wedge" vertex="0 0 0  0.1 0 0  0 0.1 0  0 0 0.1"/>
  </asset>
  <worldbody>
    <body name="sleeved">
      <geom type="cylinder" size="0.03 0.05" rgba="0.1 0.2 0.9 1"/>
      <geom type="cylinder" size="0.031 0.051" rgba="0.9 0.1 0.1 1"/>
    </body>
    <body name="textured" pos="1 0 0"><geom type="mesh" mesh="wedge" material="leaves"/></body>
    <body name="with_hidden_hull" pos="2 0 0">
      <geom type="sphere" size="0.03" rgba="0.9 0.8 0.1 1"/>
      <geom type="box" size="0.04 0.04 0.04" rgba="0.1 0.2 0.9 1" group="1"/>
    </body>
  </worldbody>
</mujoco>
"""


def test_an_objects_colours_are_those_of_its_visible_surfaces():
    model = mujoco.MjModel.from_xml_string(MODEL)
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    reader = ObjectReader(model, {body: (model.body(body).name, "") for body in (1, 2, 3)}, hidden_groups=(1,))
    colours = {item.name: item.colours for item in reader.read(data)}
    assert colours == {"sleeved": ("red",), "textured": ("green",), "with_hidden_hull": ("yellow",)}
