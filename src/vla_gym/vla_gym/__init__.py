"""LIBERO and the desk as Gymnasium environments. Importing this registers `Libero-v0` and `Desk-v0`."""

import gymnasium

for _name in ("Libero", "Desk"):
    gymnasium.register(
        f"{_name}-v0",
        entry_point=f"vla_gym.{_name.lower()}_env:{_name}Env",
        vector_entry_point=f"vla_gym.vector_env:{_name}VectorEnv",
        disable_env_checker=True,  # it would read frames that nobody wants
    )
