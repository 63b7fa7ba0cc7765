"""The assets that LIBERO-PRO and LIBERO-Plus add to LIBERO's: which of them a task needs, and where they are."""

from pathlib import Path

from sim_bridges.libero import plus_definitions
from sim_bridges.libero.files import configured_folder
from sim_bridges.libero.plus_definitions import Arena
from sim_bridges.libero.task_file import declared_types, problem_of

# LIBERO-PRO's types by the folder of their models, each with the type of LIBERO's that behaves as it does.
_PRO_TYPES_BY_FOLDER = {
    "stable_hope_objects": {
        "bigger_alphabet_soup": "alphabet_soup",
        "bigger_milk": "alphabet_soup",
        "blue_ketchup": "alphabet_soup",
        "green_bbq_sauce": "bbq_sauce",
        "green_butter": "butter",
        "green_chocolate_pudding": "chocolate_pudding",
        "green_ketchup": "ketchup",
        "red_alphabet_soup": "alphabet_soup",
        "red_cream_cheese": "cream_cheese",
        "red_orange_juice": "orange_juice",
        "red_salad_dressing": "salad_dressing",
        "yellow_cookies": "cookies",
        "yellow_milk": "alphabet_soup",
        "yellow_tomato_sauce": "tomato_sauce",
    },
    "stable_scanned_objects": {
        "bigger_akita_black_bowl": "akita_black_bowl",
        "black_bowl": "akita_black_bowl",
        "red_akita_black_bowl": "akita_black_bowl",
        "red_basket": "basket",
        "red_ramekin": "glazed_rim_porcelain_ramekin",
        "yellow_bowl": "akita_black_bowl",
        "yellow_plate": "plate",
    },
    "turbosquid_objects": {
        "brown_rack": "wine_rack",
        "red_yellow_book": "porcelain_mug",
        "white_bottle": "wine_bottle",
        "white_porcelain_mug": "porcelain_mug",
        "wine_rack_stand": "wine_rack",
        "yellow_desk_caddy": "desk_caddy",
        "yellow_moka_pot": "moka_pot",
    },
    "articulated_objects": {
        "yellow_cabinet": "wooden_cabinet",
        "yellow_stove": "flat_stove",
    },
}
PRO_TYPES = {kind: like for types in _PRO_TYPES_BY_FOLDER.values() for kind, like in types.items()}
PRO_MODELS = {
    kind: f"{folder}/{kind}.xml" if folder == "articulated_objects" else f"{folder}/{kind}/{kind}.xml"
    for folder, types in _PRO_TYPES_BY_FOLDER.items()
    for kind in types
}


def plus_models() -> dict[str, str]:
    folder = configured_folder("libero_plus")
    return plus_definitions.added_objects(folder) if folder else {}


def plus_arena(bddl_text: str) -> Arena | None:
    folder = configured_folder("libero_plus")
    return plus_definitions.find_arena(folder, problem_of(bddl_text)) if folder else None


def folder_with(*files: str) -> Path | None:
    """The first folder of assets that holds all of these."""
    folders = [configured_folder("libero_assets"), configured_folder("libero_plus_assets")]
    folders += [folder / "assets" for folder in map(configured_folder, ("libero_plus", "libero_pro")) if folder]
    return next((folder for folder in folders if folder and all((folder / file).is_file() for file in files)), None)


def absence_of_assets(bddl_text: str) -> str:
    """Names the added assets that a task needs and that are absent. Empty if there are none."""
    types = declared_types(bddl_text)
    for part, models in (("libero_pro", PRO_MODELS), ("libero_plus_assets", plus_models())):
        if absent := [models[kind] for kind in types if kind in models and not folder_with(models[kind])]:
            return _naming(absent, part)
    arena = plus_arena(bddl_text)
    if arena and not folder_with(*arena.files):
        absent = [file for file in arena.files if not folder_with(file)]
        return _naming(absent or arena.files, "libero_plus_assets")
    return ""


def _naming(absent: list[str], part: str) -> str:
    return f"Its assets are absent: {', '.join(absent)}. Run `vla setup {part}`."
