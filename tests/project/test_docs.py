"""The manual's code runs and its links resolve. Blocks fenced as `py` need files, hardware or another library."""

import re
import runpy

import numpy as np
import pytest

from tests import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MIGRATING = ROOT / "docs" / "migrating.md"


def code(text, fence="python"):
    return "\n".join(re.findall(rf"```{fence}\n(.*?)```", text, re.S))


@pytest.mark.parametrize("page", [page for page in PAGES if code(page.read_text())], ids=lambda page: page.name)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    try:
        exec(compile(code(page.read_text()), page.name, "exec"), {})
    except ModuleNotFoundError as error:
        if error.name != "torch":  # the one extra too large for every test environment
            raise
        pytest.skip("the rest of the page needs PyTorch")


@pytest.mark.parametrize("peer", ["tslearn", "aeon", "dtaidistance"])
def test_calls_side_by_side_give_the_same_numbers(peer):
    pytest.importorskip(peer)
    page, names = MIGRATING.read_text(), {}
    section = page.split(f"\n## {peer}\n")[1].partition("\n## ")[0]
    exec(code(page) + code(section, "py"), names)
    rows = re.findall(r"^\| `(.*)` \| `(.*)` \|$", section, re.M)
    assert len(rows) == section.count("\n| `") > 0
    for row in rows:
        theirs, ours = (np.squeeze(eval(call, names)) for call in row)
        np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-9, err_msg=row[0])


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda example: example.name)
def test_some_test_runs_the_example(example):
    """Each is run beside its feature's tests, which know what it should show."""
    assert any(example.name in file.read_text() for file in ROOT.glob("tests/test_*.py"))


def test_the_gps_example_needs_its_cost():
    errors = runpy.run_path(str(ROOT / "examples" / "gps_tracks.py"))["main"]()
    assert errors["great circle"] == 0 < errors["squared degrees"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
