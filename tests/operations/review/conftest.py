import pytest

from tests.operations.review.branches import Branch


@pytest.fixture
def in_flight(tmp_path):
    """shop-1-0 is in stage prod."""
    return Branch(tmp_path / "repo", "lifecycle/04-prod-unavailable")


@pytest.fixture
def settled(tmp_path):
    """shop-1-0 has succeeded on all six clusters."""
    return Branch(tmp_path / "repo", "lifecycle/07-succeeded")
