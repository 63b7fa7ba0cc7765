"""References within a sentence: pronouns, "everything", and what an exception takes out of a phrase."""

from collections.abc import Sequence
from dataclasses import replace

from vla_core.language.grammar import GENERIC_NOUNS
from vla_core.language.homes import Homes
from vla_core.language.refusals import Absent, Ambiguous
from vla_core.language.subgoals import Give, Hold, Hover, Operate, Put, Subgoal, moved_objects
from vla_core.language.syntax import NounPhrase, Operation, Parse, PutAway, Transport
from vla_core.phrases import PhraseMatch, PhraseResolver
from vla_core.scene import SceneObject
from vla_core.status import Refused


class References:
    """Says which objects the phrases of one parse mean, after the subgoals of the clauses before it.

    With `skips_absent`, a named thing that the scene lacks is noted in `absent` and the rest goes on.
    """

    def __init__(
        self, parse: Parse, resolver: PhraseResolver, homes: Homes, earlier: Sequence[Subgoal], skips_absent: bool
    ) -> None:
        self.resolver = resolver
        self.earlier = list(earlier)
        self.absent: list[Absent] = []
        self.groups: list[tuple[NounPhrase, tuple[str, ...]]] = []  # each phrase, with the names that it gave
        self._scene = resolver.scene
        self._homes = homes
        self._skips_absent = skips_absent
        self.avoided = [item.name for phrase in parse.avoiding for item in resolver.group(phrase).items]
        self.kept = [item.name for phrase in parse.exceptions for item in self._excepted(_with_noun(phrase, parse))]

    def objects_to_move(self, command: Transport) -> list[PhraseMatch]:
        """A match for each phrase of the command's list that leaves anything to move."""
        groups = []
        for phrase in command.things:
            try:
                groups.append(self._everything(command) if phrase.is_everything else self._named(phrase))
                self.groups.append((phrase, groups[-1].names))
            except Absent as absent:
                # A word without "the" may be no noun at all, and then the sentence was not understood.
                self._skip_or_raise(absent, may_skip=phrase.is_bare_name and bool(phrase.determiner))
        return [group for group in groups if group.items]

    def without_kept(self, items: Sequence[SceneObject]) -> list[SceneObject]:
        free = [item for item in items if item.name not in self.kept and item.name not in self.avoided]
        if not free:
            raise Refused(f"The {items[0].label} is both to be moved and to be left alone.")
        return free

    def mentioned(self) -> list[SceneObject]:
        """The objects that the earlier subgoals name, those of the latest first."""
        return [self._scene[name] for subgoal in reversed(self.earlier) for name in _mentioned_names(subgoal)]

    def may_have_moved(self, item: SceneObject) -> bool:
        return any(item.name in moved_objects(subgoal) for subgoal in self.earlier)

    def _named(self, phrase: NounPhrase) -> PhraseMatch:
        is_pronoun = phrase.is_pronoun and not phrase.qualifiers
        group = self._antecedent(phrase.name) if is_pronoun else self.resolver.group(phrase)
        for item in group.items:
            if not item.movable:
                raise Refused(f"The {item.label} is fixed in place.")
        items = tuple(self.without_kept(group.items))
        if group.count and len(items) < group.count:
            too_few = Absent(f"The scene holds {len(items)} of the {group.count} {phrase.text} asked for.")
            self._skip_or_raise(too_few, may_skip=True)
        return replace(group, items=items)

    def _everything(self, command: Transport) -> PhraseMatch:
        """What lies about, and for tidying all that has a home. What an earlier clause has placed stays there."""
        placed = [name for subgoal in self.earlier if _is_definite(subgoal) for name in moved_objects(subgoal)]
        loose = [item for item in self._scene.without(*self.kept, *self.avoided, *placed).objects if item.movable]
        is_tidying = isinstance(command, PutAway) and not command.discard
        items = [item for item in loose if (is_tidying and self._homes.of(item)) or self._homes.is_clutter(item)]
        return PhraseMatch(tuple(items), count=None)

    def _antecedent(self, pronoun: str) -> PhraseMatch:
        """What the last subgoal was about. After one object is put on another, "them" is both."""
        last = self.earlier[-1] if self.earlier else None
        names: list[str] = []
        if isinstance(last, Hover):
            names = [last.target]
        elif isinstance(last, Put | Hold) and _is_definite(last):
            names = list(last.things)
        base = last.destination.target if isinstance(last, Put) and len(names) == 1 else ""
        if pronoun == "them" and base and self._scene[base].movable:
            names.append(base)
        if not names or (pronoun == "it" and len(names) > 1):
            raise Ambiguous(f"Nothing says what '{pronoun}' is.")
        return PhraseMatch(tuple(self._scene[name] for name in names), count=None if pronoun == "them" else 1)

    def _excepted(self, phrase: NounPhrase) -> Sequence[SceneObject]:
        """All that the phrase fits. A misspelt name is refused, as the object would otherwise be moved."""
        if phrase.determiner == "indefinite":
            raise Ambiguous(f"The goal does not say which {phrase.text} is to stay.")
        is_only_a_kind = phrase.is_bare_name and phrase.determiner and not phrase.is_exact
        try:
            items = self.resolver.candidates(replace(phrase, count=None) if is_only_a_kind else phrase).items
        except Absent:
            if self._homes.knows(phrase):
                return []
            raise
        return [part for item in items for part in (item, *self._scene.parts(item.name))]

    def _skip_or_raise(self, absent: Absent, may_skip: bool) -> None:
        if not (self._skips_absent and may_skip):
            raise absent
        self.absent.append(absent)


def _with_noun(exception: NounPhrase, parse: Parse) -> NounPhrase:
    """In "put the pens away except the green one", the green one is a pen."""
    if exception.name not in ("one", "ones"):
        return exception
    command = parse.commands[-1]
    things = list(command.things) if isinstance(command, Transport | Operation) else []
    return replace(exception, name=things[0].name if len(things) == 1 else GENERIC_NOUNS[0])


def _is_definite(subgoal: Subgoal) -> bool:
    return len(moved_objects(subgoal)) == 1 or (isinstance(subgoal, Put | Give) and subgoal.every)


def _mentioned_names(subgoal: Subgoal) -> tuple[str, ...]:
    match subgoal:
        case Put(things, destination):
            return (*things, destination.target)
        case Give(things) | Hold(things):
            return things
        case Operate(name) | Hover(name):
            return (name,)
    return ()
