"""`make test-oldest` would prove nothing if a floor were missing, or were not pinned."""

import pytest

from tests import environments


@pytest.mark.parametrize(
    ("requirement", "pinned"),
    [
        ("a>=1.9", "a==1.9.4"),
        ("a[b]>=1.10; python_version>='3.11'", "a[b]==1.10.0; python_version>='3.11'"),
        ("a<2", "a<2"),
    ],
)
def test_a_floor_is_pinned_to_its_first_release(requirement, pinned, monkeypatch):
    monkeypatch.setattr(environments, "releases", lambda _: ["2.0", "1.10.0", "1.9.4", "1.8"])
    assert environments.at_floor(requirement) == pinned


def test_whatever_users_install_has_a_floor():
    extras = environments.PROJECT["optional-dependencies"]
    lines = [line for extra in extras.keys() - {"dev", "bench"} for line in extras[extra]]
    lines += environments.PROJECT["dependencies"]
    assert set(map(environments.name, lines)) == {environments.name(line) for line in lines if ">=" in line}
