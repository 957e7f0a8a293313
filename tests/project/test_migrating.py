"""Each row of docs/migrating.md gives the same numbers in both libraries. `make test-peers` has all of them."""

import os
import re

import numpy as np
import pytest

from tests import ROOT
from tests.project.pages import code


@pytest.mark.parametrize("peer", ["tslearn", "aeon", "dtaidistance"])
def test_calls_side_by_side_give_the_same_numbers(peer):
    if not os.environ.get("GPUDTW_REQUIRE_PEERS"):
        pytest.importorskip(peer, reason=f"`make test-peers` compares with {peer}")
    page, names = (ROOT / "docs" / "migrating.md").read_text(), {}
    section = page.split(f"\n## {peer}\n")[1].partition("\n## ")[0]
    exec(code(page) + code(section, "py"), names)
    rows = re.findall(r"^\| `(.*)` \| `(.*)` \|$", section, re.M)
    assert len(rows) == section.count("\n| `") > 0
    for row in rows:
        theirs, ours = (np.squeeze(eval(call, names)) for call in row)
        np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-9, err_msg=row[0])
