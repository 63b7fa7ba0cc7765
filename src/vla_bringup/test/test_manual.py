"""The README and the pages under docs/ against the real command line, and against the files that they link."""

import re
from argparse import ArgumentParser, _SubParsersAction
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

import manual_pages
import pytest
from manual_pages import ELLIPSIS, OPTION, Command

from vla_bringup.cli.arguments import parser
from vla_bringup.command_summaries import SUMMARIES
from vla_bringup.graphs.live import SETTINGS_BY_KIND
from vla_bringup.workspace.bootstrap import workspace_parser

ROOT = Path(__file__).resolve().parents[3]
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md"))]
PLACEHOLDER = re.compile(r"[A-Z\[|…]")  # as in RUN, [NAMESPACE] or md|csv
SETTING = re.compile(r"(\w+):=")
FORWARDED_COMMANDS = {"train"}  # its options are those of lerobot-train
LEROBOT_OPTION = re.compile(r"--(env|eval|policy)\.")
# Those of llama-server, lerobot-eval, sbatch and OpenVLA-OFT's server.
OTHER_PROGRAMS_OPTIONS = {"--ctx-size", "--config_path", "--gres", "--unnorm_key"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def subcommands(command: ArgumentParser) -> dict[str, ArgumentParser]:
    return next((action.choices for action in command._actions if isinstance(action, _SubParsersAction)), {})


COMMANDS = subcommands(workspace_parser()) | subcommands(parser())


def options_of(command: ArgumentParser) -> set[str]:
    """With those of its verbs."""
    return set(command._option_string_actions).union(*map(options_of, subcommands(command).values()))


def problem_with(command: Command) -> str | None:
    name, *words = command.words
    if name == "--help" or name in FORWARDED_COMMANDS or PLACEHOLDER.match(name):
        return None
    if name not in COMMANDS:
        return f"there is no command {name}"
    # argparse takes a prefix of an option for it, which would hide an option that was renamed.
    options = {match[0] for word in words if (match := OPTION.match(word.lstrip("[")))}
    if unknown := options - options_of(COMMANDS[name]):
        return f"unknown options {sorted(unknown)}"
    if name == "up" and (unknown := unknown_settings(words)):
        return f"unknown settings {sorted(unknown)}"
    if "--help" in words:
        return None
    error = parsing_error(COMMANDS[name], [word for word in words if word != ELLIPSIS])
    return None if error and not command.is_complete and is_only_incomplete(error) else error


def unknown_settings(words: list[str]) -> set[str]:
    if not words or words[0] not in SETTINGS_BY_KIND:
        return set()
    named = {match[1] for word in words if (match := SETTING.match(word))}
    return named - {"name", *SETTINGS_BY_KIND[words[0]].model_fields}


def parsing_error(command: ArgumentParser, words: list[str]) -> str | None:
    with redirect_stderr(StringIO()) as printed:
        try:
            command.parse_args(words)
        except SystemExit:
            return printed.getvalue().partition("error: ")[2].strip()
    return None


def is_only_incomplete(error: str) -> bool:
    """Whether argparse misses an argument, or has refused a placeholder."""
    if re.search("arguments are required|expected .*argument", error):
        return True
    refused = re.search("(?:'|unrecognized arguments: )([^']*)", error)
    return bool(refused and PLACEHOLDER.search(refused[1]))


def problems_in(text: str) -> list[str]:
    problems = ((command, problem_with(command)) for command in manual_pages.commands(text))
    return [f"vla {' '.join(command.words)}: {problem}" for command, problem in problems if problem]


def linked_file(page: Path, link: str) -> Path:
    path = link.partition("#")[0]
    return (page.parent / path).resolve() if path else page


def resolves(page: Path, link: str) -> bool:
    file = linked_file(page, link)
    anchor = link.partition("#")[2]
    return file.exists() and (not anchor or anchor in manual_pages.anchors(file.read_text()))


@pytest.fixture(scope="module")
def known_options():
    scripts = "".join(script.read_text() for script in ROOT.glob("benchmarks/**/*.py"))
    of_benchmarks = re.findall(r'add_argument\(\s*"(--[\w-]+)', scripts)
    return OTHER_PROGRAMS_OPTIONS.union(of_benchmarks, *map(options_of, COMMANDS.values()))


@each_page
def test_a_pages_commands_parse(page):
    assert problems_in(page.read_text()) == []


@each_page
def test_an_option_that_a_page_names_alone_exists(page, known_options):
    unknown = manual_pages.lone_options(page.read_text()) - known_options
    assert [option for option in unknown if not LEROBOT_OPTION.match(option)] == []


@each_page
def test_a_pages_links_and_anchors_resolve(page):
    assert [link for link in manual_pages.relative_links(page.read_text()) if not resolves(page, link)] == []


def test_the_readme_links_every_page():
    linked = {linked_file(README, link) for link in manual_pages.relative_links(README.read_text())}
    assert set(PAGES) - linked - {README} == set()


def test_the_manual_shows_every_command():
    shown = {command.words[0] for page in PAGES for command in manual_pages.commands(page.read_text())}
    assert SUMMARIES.keys() - shown == set()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("```sh\n./vla evaluate house\n```", "no command evaluate"),
        ("```sh\n./vla eval house \\\n    --episod 2\n```", "--episod"),
        ("```sh\n./vla setup && ./vla export run --to mp4\n```", "required: --out"),
        ("   ```sh\n   ARM=franka\n   ./vla move home --robot $ARM\n   ```", "invalid choice: 'franka'"),
        ("```sh\nsbatch --wrap './vla merge a b --into c'\n```", "--into"),
        ("```sh\nros2 launch vla_bringup eqa.launch.py robot:=desk\n```", "unknown settings ['robot']"),
        ("Run `vla table RUN\n--format html`.", "invalid choice: 'html'"),
        ("Run `./vla setup nothing`.", "invalid choice: 'nothing'"),
        ("Run `vla arena start`.", "invalid choice: 'start'"),
    ],
)
def test_a_wrong_command_is_noticed(text, words):
    (problem,) = problems_in(text)
    assert words in problem


@pytest.mark.parametrize("link", ["docs/nothing.md", "docs/setup.md#nothing", "#nothing"])
def test_a_wrong_link_is_noticed(link):
    assert manual_pages.relative_links(f"See [this]({link}) and [that](https://example.com).") == [link]
    assert not resolves(README, link)
