"""Lint for unquoted YAML text: typing mistakes that are valid YAML, and would cut, join or split a value."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

import yaml

WRAP_COLUMN = 80  # programs that write YAML break a line only beyond it
SENTENCE_ENDS = (".", "!", "?", "。")
CURLY_QUOTES = "\u2018\u2019\u201c\u201d\u201e"
CONJUNCTION = re.compile(r"(and|then|but|or|not|while|without|avoiding) ")
TOKEN_START = re.compile(r"\S")
COMMENT = re.compile(r"[ \t]+#.*")
NUMBER = re.compile(r"[-+.\d]+")

LintFinding = tuple[yaml.Node, str]  # the node, and its cause and fix


def lint_yaml(root: yaml.Node, unused_except: Collection[str] = ()) -> Iterator[LintFinding]:
    """Each doubtful node, with its cause and fix. With `unused_except`, only text under those keys is looked at."""
    pending = [root]
    visited: set[yaml.Node] = set()  # an alias may lead back to its own anchor
    while pending:
        node = pending.pop()
        if node in visited:
            continue
        visited.add(node)
        if isinstance(node, yaml.MappingNode):
            yield from _keys_without_colons(node)
            for key, value in reversed(node.value):
                if not unused_except or str(key.value).strip().casefold() in unused_except:
                    pending.append(value)
        elif isinstance(node, yaml.SequenceNode):
            yield from _split_items(node) if node.flow_style else _joined_items(node)
            pending.extend(reversed(node.value))
        elif _is_unquoted(node):
            yield from _cut_or_joined_text(node)


def _is_unquoted(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.style is None


def _source(node: yaml.Node) -> str:
    return node.start_mark.buffer or ""


def _keys_without_colons(mapping: yaml.MappingNode) -> Iterator[LintFinding]:
    for key, value in mapping.value:
        if mapping.flow_style and value.value == "" and value.start_mark.index <= _next_token(key):
            yield key, "a comma cuts a value in two. Put text in quotes, and write a number with a decimal point."


def _next_token(node: yaml.Node) -> int:
    """The index in the source of the first character after the node that is not white space."""
    token = TOKEN_START.search(_source(node), node.end_mark.index)
    return token.start() if token else node.end_mark.index


def _joined_items(sequence: yaml.SequenceNode) -> Iterator[LintFinding]:
    for item in sequence.value:
        if _is_unquoted(item) and item.end_mark.line > item.start_mark.line:
            yield item, "the next line joins this entry. Begin it with a dash, or put text of several lines in quotes."


def _split_items(sequence: yaml.SequenceNode) -> Iterator[LintFinding]:
    for first, second in pairwise(sequence.value):
        if not (_is_unquoted(first) and _is_unquoted(second)) or first.value.endswith(SENTENCE_ENDS):
            continue
        is_one_sentence = first.value[:1].isupper() and second.value[:1].islower() and second.value.endswith(".")
        if is_one_sentence or CONJUNCTION.match(second.value):
            yield first, "a comma cuts a sentence in two. Put each entry of the list in quotes."


def _cut_or_joined_text(scalar: yaml.Node) -> Iterator[LintFinding]:
    text: str = scalar.value
    source = _source(scalar)
    start = scalar.start_mark
    end = scalar.end_mark
    comment = COMMENT.match(source, end.index)
    if comment and not NUMBER.fullmatch(text) and _is_cut_by_comment(text, comment[0]):
        yield scalar, "a '#' cuts the text short. Put the text in quotes, or begin a comment with two spaces and '# '."
    broken_lines = source[start.index - start.column : end.index].splitlines()[:-1]
    if any(len(line) <= WRAP_COLUMN for line in broken_lines):
        yield scalar, "the next line joins this text. Mend its indent, or put text of several lines in quotes."
    if len(text) > 1 and text[0] in CURLY_QUOTES and text[-1] in CURLY_QUOTES:
        yield scalar, "curly quotes would become part of the text. Type straight ones."


def _is_cut_by_comment(text: str, comment: str) -> bool:
    """True for "pen #2", and false for "Wave hello  # a greeting"."""
    if text.endswith(SENTENCE_ENDS):  # or an abbreviation does, as in "drawer no. #3"
        return bool(re.match(r" #\d", comment))
    if " " in text:
        return bool(re.match(r"\s+#[^\s#]| # \d", comment))
    return bool(re.match(r"\s+#\d", comment))
