"""The manual's Markdown as data: its commands, options, links and anchors."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

FENCED_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`([^`]+)`")
LINK_TARGET = re.compile(r"\]\(([^)\s]+)\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
URL = re.compile(r"[a-z]+:")
ASSIGNMENT = re.compile(r"^ *([A-Z_]+)=(\S+) *(?:#.*)?$", re.MULTILINE)
QUOTED_CALL = re.compile(r"'(\./vla [^']*)'")
VLA_CALL = re.compile(r"(?:^|[\s/])vla +")
LAUNCH_CALL = re.compile(r"ros2 launch vla_bringup (\w+)\.launch\.py")
OPTION = re.compile(r"--[a-z][\w.-]*")
SHELL_OPERATORS = {"&&", "||", "|", ";", "&", ">", ">>", "<", ")"}
ELLIPSIS = "…"


@dataclass(frozen=True)
class Command:
    """A use of `vla`. A launch file counts as `vla up`, whose settings it has."""

    words: tuple[str, ...]
    is_complete: bool  # it is to be typed as it stands, where a sentence may name only a part of one


def commands(page: str) -> list[Command]:
    found = [
        Command(words, is_complete=not any(ELLIPSIS in word for word in words))
        for line in _shell_lines(page)
        for words in _calls(line)
    ]
    return found + [Command(words, is_complete=False) for span in _code_spans(page) for words in _calls(span)]


def lone_options(page: str) -> set[str]:
    """The options that a sentence or a table names without their command."""
    return {option for span in _code_spans(page) if OPTION.match(span) for option in OPTION.findall(span)}


def relative_links(page: str) -> list[str]:
    prose = CODE_SPAN.sub("", _without_blocks(page))
    return [target for target in LINK_TARGET.findall(prose) if not URL.match(target)]


def anchors(page: str) -> set[str]:
    """As GitHub makes them from the headings."""
    titles = (LINK_TARGET.sub("", title) for title in HEADING.findall(_without_blocks(page)))
    counts = Counter(re.sub(r"[^\w -]", "", title.strip().lower()).replace(" ", "-") for title in titles)
    return {*counts, *(f"{slug}-{repeat}" for slug, count in counts.items() for repeat in range(1, count))}


def _without_blocks(page: str) -> str:
    return FENCED_BLOCK.sub("", page)


def _code_spans(page: str) -> list[str]:
    return [" ".join(span.split()) for span in CODE_SPAN.findall(_without_blocks(page))]


def _shell_lines(page: str) -> list[str]:
    """With continuations joined, and the page's own variables put in."""
    script = "".join(body for language, body in FENCED_BLOCK.findall(page) if language == "sh")
    for name, value in ASSIGNMENT.findall(script):
        script = script.replace(f"${name}", value)
    return script.replace("\\\n", " ").splitlines()


def _calls(line: str) -> list[tuple[str, ...]]:
    """The arguments of each call on a line, also of one in a comment or in quotes."""
    line = LAUNCH_CALL.sub(r"vla up \1", line)
    line = QUOTED_CALL.sub(r"\1 ;", line)
    return [_arguments(line[call.end() :]) for call in VLA_CALL.finditer(line)]


def _arguments(text: str) -> tuple[str, ...]:
    """Up to the end of the call. In a comment, a backtick ends it."""
    lexer = shlex.shlex(text.partition("`")[0], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    return tuple(takewhile(lambda word: word not in SHELL_OPERATORS, lexer))
