"""The manual is run as its reader would run it, so a wrong page fails."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest
from support import ROOT, cli

from halu.analysis.definitions import DEFINITIONS
from halu.cli import JOBS
from halu.cli import halu as main
from halu.config import load_config
from halu.studies.file import read_study

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.*)")?\n((?s:.*?))^```', re.MULTILINE)


def blocks(page, language=None):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [text for each, _, text in found if each == language] if language else found


def follow(page, until=None, any_counts=False):
    """Saves each file, makes each edit, runs each halu command, and looks for the shown output in what it printed."""
    printed, shown = "", 0
    for language, title, text in blocks(page):
        if until and until in text:
            break
        if language == "diff":
            old, new = ("".join(re.findall(rf"^\{sign}(.*\n)", text, re.MULTILINE)) for sign in "-+")
            assert Path(title).read_text().count(old) == 1
            Path(title).write_text(Path(title).read_text().replace(old, new))
        elif title:
            Path(title).write_text(text, encoding="utf-8")
        elif language == "sh":
            for line in re.findall(r"^(?:pip install \. && )?halu (.*)", text, re.MULTILINE):
                expect = int(code[1]) if (code := re.search(r"# exits with (\d)", line)) else 0
                printed = cli(*shlex.split(line, comments=True), expect=expect).stdout
        elif language == "text":
            parts = (re.escape(" ".join(part.split())) for part in re.split(r"(?m)^\.\.\.$", text))
            pattern = re.sub(r"\d\d+", r"\\d+", ".*".join(parts)) if any_counts else ".*".join(parts)
            assert re.search(pattern, " ".join(printed.split())), printed
            shown += 1
    return shown


def test_the_tutorial_goes_as_it_is_shown():
    assert follow(DOCS / "tutorial.md") == 6


@pytest.mark.slow
def test_the_readme_goes_as_it_is_shown(local_models):
    # On another kind of processor, the trained judge may decide a close call otherwise.
    assert follow(ROOT / "README.md", any_counts=True) == 1
    assert Path("report.html").exists()


@pytest.mark.slow
def test_the_scan_finds_what_its_page_plants(local_models):
    assert follow(DOCS / "how-to" / "scan-a-store.md", until="--draft") == 0
    found = cli("scan", "store.jsonl", "--format", "csv").stdout
    assert re.search("outdated.*m1", found) and re.search("unanchored.*m2", found)


def test_own_conversations_become_a_run():
    follow(DOCS / "how-to" / "use-your-own-conversations.md", until="annotate")
    cli("gate", "own-run", "--min", "update.accuracy=1")


@pytest.mark.slow
def test_the_python_example_runs(capsys):
    (code,) = blocks(DOCS / "how-to" / "use-python.md", "python")
    exec(code, {"__name__": "example"})
    assert "metric='extraction.recall'" in capsys.readouterr().out


def test_the_judge_and_reader_examples_run(capsys):
    exec("".join(blocks(DOCS / "extending.md", "python")), {"__name__": "example"})
    assert capsys.readouterr().out == "Literal 1.0\nFirstMemory\n"


def test_the_settings_examples_are_valid():
    Path("halu.toml").write_text(blocks(DOCS / "reference" / "settings.md", "toml")[0])
    assert load_config().gate.max_drop == {"update.accuracy": 0.05}
    Path("study.toml").write_text(blocks(DOCS / "how-to" / "compare-products.md", "toml")[0])
    assert list(read_study(Path("study.toml")).systems) == ["bm25", "zep", "ours"]


def assert_real_flags(line):
    command, words = main, shlex.split(line, comments=True)
    while isinstance(command, click.Group):
        command = command.commands[words.pop(0)]
    flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    assert set(re.findall(r"(?<![\w-])--[\w-]+", " ".join(words))) <= flags, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere_and_commands_use_real_flags(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
    for block in blocks(page, "sh"):
        for line in re.findall(r"^halu (.*)", block.replace("\\\n", " "), re.MULTILINE):
            assert_real_flags(line)


def commands_under(group):
    for command in group.commands.values():
        yield from commands_under(command) if isinstance(command, click.Group) else [command]


def test_every_command_has_a_job_and_an_example():
    assert sorted(name for names in JOBS.values() for name in names) == sorted(main.commands)
    assert [command.name for command in commands_under(main) if "Example:\n" not in command.help] == []


def test_every_metric_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [name for name in DEFINITIONS if re.split("[.@]", name)[-1 - ("@" in name)] not in manual] == []


@pytest.mark.slow
def test_the_reference_is_what_the_code_says():
    subprocess.run([sys.executable, ROOT / "scripts" / "reference", "--check"], check=True)


@pytest.mark.slow
def test_the_site_builds_with_no_broken_link_or_anchor():
    site = Path("site").absolute()
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--site-dir", site], cwd=ROOT, check=True)
    assert "update.accuracy" in (site / "search" / "search_index.json").read_text(encoding="utf-8")


def test_the_hand_written_pages_stay_short():
    written = (page for page in PAGES if page.parent.name != "reference")
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in written) < 14_000
