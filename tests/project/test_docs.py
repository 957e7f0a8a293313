"""The manual's code runs and its links resolve. Blocks fenced as `py` need files, hardware or another library."""

import re
import shutil

import pytest

from tests import ROOT
from tests.project.pages import code
from tests.public_data import split_file

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


# tests/clustering/test_recipes.py runs that page, and checks its answers.
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if code(page.read_text()) and page.name != "clustering.md"],
    ids=lambda page: page.name,
)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    if page.name == "tutorial.md":
        for split in ("TRAIN", "TEST"):
            shutil.copy(split_file("Trace", split), tmp_path)
    try:
        exec(compile(code(page.read_text()), page.name, "exec"), {})
    except ModuleNotFoundError as error:
        if error.name != "torch":  # the one extra too large for every test environment
            raise
        pytest.skip("the rest of the page needs PyTorch")
    for picture in re.findall(r"\]\(tutorial/(.*?)\)", page.read_text()):
        assert (tmp_path / picture).exists(), "The page shows a picture that its code does not draw."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
