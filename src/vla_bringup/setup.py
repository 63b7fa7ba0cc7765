from pathlib import Path

from setuptools import setup

HERE = Path(__file__).resolve().parent

# launch and config are links to the folders at the repository's root.
shared = [
    path.relative_to(HERE)
    for folder in ("launch", "config")
    for path in sorted((HERE / folder).rglob("*"))
    if path.is_file() and "__pycache__" not in path.parts
]

setup(
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/vla_bringup"]),
        ("share/vla_bringup", ["package.xml"]),
        *((f"share/vla_bringup/{path.parent}", [str(path)]) for path in shared),
    ]
)
