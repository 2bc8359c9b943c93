"""The manual's snippets and the examples run as written."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Fences marked `console` are left out: they install, need a cluster, or run for many minutes.
SNIPPET = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def workspace(tmp_path, samples, monkeypatch):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if SNIPPET.search(page.read_text())], ids=lambda page: page.name
)
def test_snippets_run(page, workspace, molnf_cli):
    names = {}
    for language, code in SNIPPET.findall(page.read_text()):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                status, _, messages = molnf_cli(*words[1:])
                assert (words[0], status) == ("molnf", 0), f"{line}\n{messages}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("triage", r"(?s)take forward.*drop.*cisplatin"),
        ("adapt_to_assay", r"adapted: MAE 0\.[0-3]"),
        ("train_property", r"(?s)Used 110 values.*pred_logP"),
        ("wrap_mlp", r"covers (8[6-9]|9[0-4])%"),
        ("wrap_pyg", r"covers (8[4-9]|9[0-5])%"),
    ],
)
def test_examples_run(name, expected, workspace, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)
