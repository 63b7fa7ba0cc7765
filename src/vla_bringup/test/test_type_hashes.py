"""The standard interfaces that the workspace builds where ROS lacks them."""

import json

import pytest
from ament_index_python import get_package_share_path

# Generated from the definitions of control_msgs 5.8.0 and vision_msgs 4.1.1, which Jazzy has.
TYPE_HASHES = {
    "control_msgs/action/FollowJointTrajectory": "738ebcb7a2d7cfa42f9f1001cc99ce3a4383d1cfe508015d9be8485e4b1c66f6",
    "control_msgs/action/GripperCommand": "e17c0e644eccf14bea84a0a93e0977182872c2eb7873ca6694900059b46dbc84",
    "vision_msgs/msg/Detection3DArray": "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
}


@pytest.mark.parametrize("name", TYPE_HASHES)
def test_a_type_has_upstreams_hash(name):
    package, _, path = name.partition("/")
    description = json.loads((get_package_share_path(package) / f"{path}.json").read_text())
    assert {"type_name": name, "hash_string": f"RIHS01_{TYPE_HASHES[name]}"} in description["type_hashes"]
