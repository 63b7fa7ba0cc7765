"""Models of furniture: a fixed body, and parts that move on joints. They have no names yet."""

from dataclasses import dataclass

from vla_core.scene import SceneObject, Shape


@dataclass(frozen=True, eq=False)
class PartModel:
    """A drawer, door or knob."""

    item: SceneObject  # with its label and its joint
    visible: tuple[Shape, ...]  # those of its shapes that were measured, by which it is found again


@dataclass(frozen=True, eq=False)
class FurnitureModel:
    body: SceneObject
    parts: tuple[PartModel, ...]

    @property
    def objects(self) -> list[SceneObject]:
        return [self.body, *(part.item for part in self.parts)]
