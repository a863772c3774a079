"""The manual's examples run, its references are current, and its links lead somewhere."""

import re
import shlex
import shutil

import pytest

from conftest import REPOSITORY
from reference_pages import PAGES
from regionseek import Index
from regionseek.search.methods import METHODS

MANUAL = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```(sh|console|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in MANUAL if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(cli, page, tmp_path, monkeypatch, request):
    shutil.copytree(REPOSITORY / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    if page.name == "format.md":
        Index("photos.index").ingest("data/photos/cat", points=True)
    for language, code in examples(page):
        if "--neural" in code:
            request.getfixturevalue("neural_model")
        if re.search(r"--text|--full|text=|full=", code):
            request.getfixturevalue("text_model")
        if language == "python":
            exec(code, {})
        elif language == "sh":
            for line in code.splitlines():
                cli(*shlex.split(line)[1:])
        else:
            for command, shown in re.findall(r"^\$ regionseek (.*)\n((?:[^$].*\n)*)", code, re.MULTILINE):
                printed = cli(*shlex.split(command)).stdout.replace(str(tmp_path), "...")
                assert not shown or re.findall(r"\S+\.jpg", printed) == re.findall(r"\S+\.jpg", shown)


@pytest.mark.parametrize("name", PAGES)
def test_the_references_are_current(name):
    assert (REPOSITORY / "docs" / name).read_text() == PAGES[name](), "run tools/reference"


def test_every_command_is_a_method_of_the_index():
    commands = re.findall(r"^## `regionseek (\w+)", PAGES["cli.md"](), re.MULTILINE)
    assert len(commands) == 15
    assert all(callable(getattr(Index, command)) for command in commands)


def test_the_documented_weights_are_the_real_ones():
    text = (REPOSITORY / "docs" / "methods.md").read_text()
    for method in METHODS.values():
        for term in method.in_place:
            scope = "selected blocks" if term.scope == "blocks" else "whole image"
            assert f"| `{term.label}` | `{term.family}` | {scope} | {term.weight:g} |" in text
        if method.anywhere_matcher == "combined":
            assert all(f"| `{term.label}` | {term.weight:g} |" in text for term in method.anywhere)
        elif method.anywhere_matcher == "windows":  # the others have one term
            assert ", ".join(f"`{term.label}` {term.weight:g}" for term in method.anywhere) in text
        else:
            assert [term.weight for term in method.anywhere] == [1]


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
