import pytest

from vla_core.status import Refused
from vla_ros.runtime.domain import user_domain


@pytest.mark.parametrize(("given", "domain"), [("", 0), ("7", 7), (" 232 ", 232)])
def test_the_domain_is_the_variables_number(monkeypatch, given, domain):
    monkeypatch.setenv("ROS_DOMAIN_ID", given)
    assert user_domain() == domain


@pytest.mark.parametrize("given", ["lab", "-1", "1.0", "233"])
def test_anything_else_is_refused(monkeypatch, given):
    monkeypatch.setenv("ROS_DOMAIN_ID", given)
    with pytest.raises(Refused, match="0 to 232"):
        user_domain()
