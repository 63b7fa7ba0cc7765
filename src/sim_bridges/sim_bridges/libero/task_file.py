"""Reading and validation of a BDDL task file. LIBERO's own parser skips or overwrites what it does not expect."""

import re
from collections.abc import Collection, Iterable
from itertools import pairwise
from math import inf, tau

from vla_core.config.spelling import did_you_mean

BDDL_SECTIONS = (
    "problem",
    ":domain",
    ":requirements",
    ":language",
    ":regions",
    ":fixtures",
    ":objects",
    ":obj_of_interest",
    ":init",
    ":goal",
)
REGION_KEYS = (":target", ":ranges", ":yaw_rotation", ":rgba")
JOINT_PREDICATES = ("open", "close", "turnon", "turnoff")
INIT_ARITIES = {"on": 2, "in": 2} | dict.fromkeys(JOINT_PREDICATES, 1)
GOAL_ARITIES = INIT_ARITIES | {"up": 1}
MAX_TABLE_COORDINATE_M = 2.0
MAX_FLOOR_COORDINATE_M = 20.0  # LIBERO-PRO puts objects 10 m away, to be rid of them
MAX_YAW_RAD = tau + 0.01  # a whole turn may be rounded up
PI_EXPRESSION = re.compile(r"-?(\d+\.?\d*\*)?(np\.)?pi([*/]\d+\.?\d*)*")  # LIBERO evaluates a yaw as Python


class Expression(list["str | Expression"]):
    """An s-expression: the words and expressions in one pair of parentheses, and the line where it opens."""

    def __init__(self, line: int) -> None:
        super().__init__()
        self.line = line

    @property
    def head(self) -> str:
        """Its first word, in lower case as LIBERO reads it."""
        if not self or not isinstance(self[0], str):
            raise self.error("a name must follow the opening parenthesis.")
        return self[0].lower()

    def words(self, start: int = 1) -> list[str]:
        for item in self[start:]:
            if isinstance(item, Expression):
                raise item.error(f"a parenthesis opens inside ({self[0]} …), which takes words. Is one misplaced?")
        return [str(item) for item in self[start:]]

    def names(self) -> list[str]:
        return [word.lower() for word in self.words()]

    def children(self, start: int = 1) -> list["Expression"]:
        for item in self[start:]:
            if isinstance(item, str):
                raise self.error(f"'{item}' stands outside its parentheses.")
        return [item for item in self[start:] if isinstance(item, Expression)]

    def only_child(self, example: str) -> "Expression":
        if len(self) != 2 or not isinstance(self[1], Expression):
            raise self.error(f"{self[0]} takes one pair of parentheses, as in {example}. Is one misplaced?")
        return self[1]

    def error(self, problem: str) -> ValueError:
        return ValueError(f"line {self.line}: {problem}")


def checked_instruction(text: str) -> str:
    """The task's `:language`. Raises `ValueError` for anything that LIBERO would not read as it is written."""
    definition = _parse(text)
    sections = _by_head(definition.children(), BDDL_SECTIONS)
    instruction = " ".join(sections[":language"].words()) if ":language" in sections else ""
    if not re.search(r"\w", instruction):
        raise definition.error("the task has no instruction. Add one, such as (:language put the bowl on the plate).")
    if ":goal" not in sections:
        raise definition.error("the task has no goal. Add one, such as (:goal (And (On bowl_1 plate_1))).")
    for needed in ("problem", ":regions", ":fixtures", ":objects", ":init"):
        if needed not in sections:
            raise definition.error(f"the task has no ({needed} …).")
    for flat in sections.keys() & {"problem", ":domain", ":requirements", ":obj_of_interest"}:
        sections[flat].words()
    fixtures = _declared(sections[":fixtures"], ())
    objects = _declared(sections[":objects"], fixtures)
    regions = _region_targets(sections[":regions"])
    _check_init(sections[":init"], objects, fixtures, regions)
    _check_goal(sections[":goal"], [*objects, *fixtures, *regions])
    return instruction


def section_words(text: str, head: str) -> list[str]:
    """The words of a section that holds nothing else, in lower case, as LIBERO's parser gives them. No checks."""
    section = re.search(rf"\(\s*{head}\s([^()]*)\)", re.sub(";.*", "", text).lower())
    return section[1].split() if section else []


def language_of(text: str) -> str:
    return " ".join(section_words(text, ":language"))


def problem_of(text: str) -> str:
    """The name of the class that builds the scene."""
    return "".join(section_words(text, "problem"))


def declared_types(text: str) -> list[str]:
    words = [*section_words(text, ":fixtures"), *section_words(text, ":objects")]
    return [kind for separator, kind in pairwise(words) if separator == "-"]


def goal_of(text: str) -> list[list[str]]:
    """The goal's conditions, sorted, of a file that `checked_instruction` accepts."""
    goal = _by_head(_parse(text).children(), BDDL_SECTIONS)[":goal"]
    return sorted([condition.head, *condition.names()] for condition in _goal_conditions(goal))


def _parse(text: str) -> Expression:
    document = Expression(1)
    stack = [document]
    for number, line in enumerate(text.split("\n"), start=1):
        for token in re.findall(r"[()]|[^\s()]+", line.partition(";")[0]):
            if token == "(":
                opened = Expression(number)
                stack[-1].append(opened)
                stack.append(opened)
            elif token != ")":
                stack[-1].append(token)
            elif stack.pop() is document:
                raise ValueError(f"line {number}: more parentheses have closed than opened.")
    if stack[-1] is not document:
        raise stack[-1].error("more parentheses open from here on than close. A ';' hides the rest of its line.")
    outermost = document.children(start=0)
    if not outermost or outermost[0].head != "define":
        raise document.error("a task file begins with (define (problem …).")
    if len(outermost) > 1:
        raise outermost[1].error("this stands after the end of (define …). Is a parenthesis misplaced?")
    return outermost[0]


def _by_head(expressions: Iterable[Expression], known: Collection[str]) -> dict[str, Expression]:
    found: dict[str, Expression] = {}
    for expression in expressions:
        head = _known_head(expression, known)
        if head in found:
            raise expression.error(f"{head} is given twice, and LIBERO would read only one.")
        found[head] = expression
    return found


def _known_head(expression: Expression, known: Collection[str]) -> str:
    if expression.head not in known:
        hint = did_you_mean(expression.head, known) or f" It reads: {', '.join(known)}."
        raise expression.error(f"LIBERO does not read '{expression[0]}' here.{hint}")
    return expression.head


def _declared(section: Expression, taken: Collection[str]) -> list[str]:
    """The names in `name name - type name - type`."""
    names: list[str] = []
    types: list[str] = []
    group: list[str] = []
    words = iter(section.names())
    for word in words:
        if word != "-":
            if word in (*taken, *names, *group):
                raise section.error(f"'{word}' is declared twice, or a ' - ' is missing before it.")
            group.append(word)
            continue
        kind = next(words, "")
        if not (group and kind):
            raise section.error("each ' - ' stands between names and their type, as in plate_1 - plate.")
        if kind in types:
            raise section.error(
                f"the type '{kind}' is given twice, and LIBERO would keep only the last. "
                f"List its names together, as in {kind}_1 {kind}_2 - {kind}."
            )
        types.append(kind)
        names += group
        group = []
    if group:
        raise section.error(f"'{group[0]}' has no type. Write it as in plate_1 - plate, with the spaces.")
    return names


def _region_targets(section: Expression) -> dict[str, str]:
    """The body that each region lies on, by the region's full name."""
    targets: dict[str, str] = {}
    definitions: dict[str, Expression] = {}
    for region in section.children():
        keys = _by_head(region.children(), REGION_KEYS)
        if ":target" not in keys or len(keys[":target"].names()) != 1:
            raise region.error(f"the region '{region.head}' needs one target, as in (:target main_table).")
        (target,) = keys[":target"].names()
        name = f"{target}_{region.head}"
        if definitions.setdefault(name, region) != region:
            raise region.error(f"the region '{name}' is defined twice, and LIBERO would keep only the last.")
        targets[name] = target
        if ":ranges" in keys:
            _check_ranges(keys[":ranges"], MAX_FLOOR_COORDINATE_M if target == "floor" else MAX_TABLE_COORDINATE_M)
        if ":yaw_rotation" in keys:
            _check_yaw(keys[":yaw_rotation"])
        if ":rgba" in keys:
            keys[":rgba"].only_child("(:rgba (0 0 1 0))").words(start=0)
    return targets


def _magnitude(word: str) -> float:
    """Infinite for what is no number."""
    try:
        return abs(float(word))
    except ValueError:
        return inf


def _check_ranges(ranges: Expression, limit_m: float) -> None:
    for rectangle in ranges.only_child("(:ranges ((-0.1 -0.1 0.1 0.1)))").children(start=0):
        words = rectangle.words(start=0)
        if len(words) != 4 or not all(_magnitude(word) <= limit_m for word in words):
            raise rectangle.error(
                f"a range is four numbers in metres, each within {limit_m:g} of zero, with decimal points."
            )
        x_min, y_min, x_max, y_max = map(float, words)
        if x_min > x_max or y_min > y_max:
            raise rectangle.error("a range is x_min y_min x_max y_max, but a minimum here is above its maximum.")


def _check_yaw(yaw: Expression) -> None:
    pairs = yaw.only_child("(:yaw_rotation ((0 1.57)))").children(start=0)
    words = pairs[0].words(start=0) if len(pairs) == 1 else []
    angles = [word for word in words if PI_EXPRESSION.fullmatch(word.lower()) or _magnitude(word) <= MAX_YAW_RAD]
    if len(words) != 2 or angles != words:
        raise yaw.error(":yaw_rotation is one pair of angles in radians, within a turn of zero, as in ((0 1.57)).")


def _arguments(condition: Expression, arities: dict[str, int], known: Collection[str]) -> list[str]:
    arity = arities[_known_head(condition, arities)]
    names = condition.names()
    if len(names) != arity or len(set(names)) != arity:
        raise condition.error(f"{condition[0]} takes {'one name' if arity == 1 else 'two different names'}.")
    for name in names:
        if name not in known:
            raise condition.error(f"'{name}' is no object, fixture or region of this file.{did_you_mean(name, known)}")
    return names


def _check_init(section: Expression, objects: list[str], fixtures: list[str], regions: dict[str, str]) -> None:
    bodies = [*objects, *fixtures]
    placements: dict[str, Expression] = {}
    joint_states: dict[str, str] = {}
    for condition in section.children():
        name, *supports = _arguments(condition, INIT_ARITIES, [*bodies, *regions])
        if not supports:
            if joint_states.setdefault(name, condition.head) != condition.head:
                raise condition.error(f"'{name}' is given two states to start in.")
            continue
        support = supports[0]
        if name not in bodies or not (support in regions or (condition.head == "on" and support in objects)):
            raise condition.error("at the start, an object is On a region or another object, or In a region.")
        if support in regions and regions[support] not in bodies:
            raise condition.error(f"'{support}' lies on '{regions[support]}', which is no object or fixture.")
        if placements.setdefault(name, condition) != condition:
            raise condition.error(f"'{name}' is placed twice.")
    supporting = {regions.get(condition.names()[1]) for condition in placements.values()}
    for name in bodies:
        is_arena = name in fixtures and name in supporting
        if name not in placements and not is_arena:
            raise section.error(f":init does not place '{name}'. Add (On {name} REGION), or mend its declaration.")


def _goal_conditions(section: Expression) -> list[Expression]:
    goal = section.only_child("(:goal (And (On bowl_1 plate_1) (On cup_1 plate_2)))")
    conditions = goal.children() if goal.head == "and" else [goal]
    if not conditions:
        raise goal.error("the task has no goal, so it would always succeed. Add a condition.")
    return conditions


def _check_goal(section: Expression, known: Collection[str]) -> None:
    for condition in _goal_conditions(section):
        _arguments(condition, GOAL_ARITIES, known)
