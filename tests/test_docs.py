import re
import shlex

import click
import pytest
from support import ROOT

from halu.analysis.definitions import DEFINITIONS
from halu.cli import halu as main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_python_example_runs(capsys):
    (code,) = blocks(ROOT / "docs" / "python.md", "python")
    exec(code, {"__name__": "example"})
    assert "metric='extraction.recall'" in capsys.readouterr().out


def test_the_judge_and_reader_examples_run(capsys):
    for code in blocks(ROOT / "docs" / "extending.md", "python"):
        exec(code, {"__name__": "example"})
    assert capsys.readouterr().out == "Literal 1.0\nFirstMemory\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_use_real_flags(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            }
    for block in blocks(page, "(?:sh|bash|console)"):
        for line in re.findall(r"^halu (.*)", block.replace("\\\n", " "), re.MULTILINE):
            command, words = main, shlex.split(line, comments=True)
            while isinstance(command, click.Group):
                command = command.commands[words.pop(0)]
            flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
            assert set(re.findall(r"(?<![\w-])--[\w-]+", " ".join(words))) <= flags, line


def test_the_settings_example_is_valid(tmp_path):
    from halu.config import load_config

    (tmp_path / "halu.toml").write_text(blocks(ROOT / "docs" / "runs.md", "toml")[0])
    assert load_config().gate.max_drop == {"update.accuracy": 0.05}


def test_every_metric_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [name for name in DEFINITIONS if re.split("[.@]", name)[-1 - ("@" in name)] not in manual] == []
