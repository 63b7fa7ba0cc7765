"""The ROS domain that the user's own terminals are in."""

import os

from vla_core.status import Refused

MAX_DOMAIN = 232  # beyond it, DDS's port numbers pass 65535


def user_domain() -> int:
    given = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not (given.isascii() and given.isdecimal() and int(given) <= MAX_DOMAIN):
        raise Refused(f"ROS_DOMAIN_ID is '{given}', which is not a number from 0 to {MAX_DOMAIN}. Set it to one.")
    return int(given)
