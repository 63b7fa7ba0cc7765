import numpy as np
import pytest

from piper_driver.cell import CellConfig, CellLimits
from piper_driver.safety_envelope import SafetyEnvelope
from piper_driver.tool_offset import with_tool_offset
from vla_core.geometry import Pose
from vla_core.spec import CameraSpec
from vla_core.status import Refused
from vla_description import piper

STOCK = piper.spec("piper", (CameraSpec("wrist", 64, 48, 60, 30, mount=Pose((-0.05, 0, -0.08))),))
LONGER = with_tool_offset(STOCK, (0.0, 0.0, 0.05))
DOWNWARD = np.diag([-1.0, 1.0, -1.0])


def pointing_down(height):
    """The posture in which the stock grasp point is so high."""
    target = Pose.of((0.3, 0, height), DOWNWARD).matrix
    return piper.CHAIN.inverse(target, np.array([0, 1.6, -1.1, 0, 1.1, 0]), iterations=100)


def test_the_tool_moves_along_the_fingers_and_the_camera_and_the_palm_stay():
    joints = pointing_down(0.08)
    stock, longer = (Pose.from_matrix(spec.chain.forward(joints)) for spec in (STOCK, LONGER))
    np.testing.assert_allclose(longer.xyz, (0.3, 0, 0.03), atol=1e-4)
    assert (longer @ LONGER.cameras[0].mount).xyz == pytest.approx((stock @ STOCK.cameras[0].mount).xyz)
    assert longer.apply(LONGER.gripper.body[0].centre) == pytest.approx(stock.apply(STOCK.gripper.body[0].centre))
    assert LONGER.gripper.finger.size[2] == pytest.approx(STOCK.gripper.finger.size[2] + 0.05)


@pytest.mark.parametrize("envelope", [SafetyEnvelope(CellLimits(), (0, 0, 0.05)), SafetyEnvelope.of(LONGER)])
def test_longer_fingers_are_kept_out_of_the_table(envelope):
    low, high = (np.append(pointing_down(height), 0.05) for height in (0.03, 0.07))
    assert SafetyEnvelope(CellLimits()).margins(low).min() > 0 and envelope.margins(high).min() > 0
    workspace_margin, table_margin, _ = envelope.margins(low)
    assert workspace_margin < 0 and table_margin == pytest.approx(0.03 - 0.05 - 0.008 + 0.003, abs=1e-3)


def test_an_offset_in_millimetres_is_refused():
    with pytest.raises(Refused, match=r"tool_offset.*The unit is metres"):
        CellConfig.parse({"tool_offset": [0, 0, 40]}, "cell.yaml")
