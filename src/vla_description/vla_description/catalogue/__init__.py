"""A catalogue of everyday objects, modelled in millimetres from meshes, drawn textures and collision primitives."""

from vla_description.catalogue import containers, electronics, food, household, stationery, tools, toys
from vla_description.catalogue.kind import Kind

KINDS: dict[str, Kind] = {
    kind.label: kind
    for module in (containers, electronics, food, household, stationery, tools, toys)
    for kind in module.KINDS
}
