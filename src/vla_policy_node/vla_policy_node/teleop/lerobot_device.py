"""The worker's side of a teleoperation device. Runs in the `lerobot` environment."""

import pkgutil
from contextlib import suppress
from importlib import import_module
from typing import Any

import draccus
from lerobot import teleoperators
from lerobot.utils.import_utils import register_third_party_plugins

from vla_core.status import BadSetup


class TeleoperatorReader:
    """Connects to one of LeRobot's teleoperators, or a LeRobot plug-in's, and reads it."""

    def __init__(self, settings: dict[str, Any]) -> None:
        for module in pkgutil.iter_modules(teleoperators.__path__, "lerobot.teleoperators."):
            with suppress(ImportError):  # importing one registers its type; its driver may not be installed
                import_module(module.name)
        register_third_party_plugins()
        known = sorted(teleoperators.TeleoperatorConfig.get_known_choices())
        if settings.get("type") not in known:
            raise BadSetup(f"The teleoperator's `type` must be one of: {', '.join(known)}.")
        config = draccus.decode(teleoperators.TeleoperatorConfig, settings)
        self._device = teleoperators.make_teleoperator_from_config(config)
        self._device.connect(calibrate=False)
        if not self._device.is_calibrated:
            raise BadSetup("The teleoperator is not calibrated. Run lerobot-calibrate first.")

    def read(self) -> dict[str, float]:
        return {key: float(value) for key, value in self._device.get_action().items()}
