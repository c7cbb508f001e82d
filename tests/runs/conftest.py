import pytest

from tests.runs.shop import Shop


@pytest.fixture
def shop(project):
    """The shop, on a branch that has just left main."""
    shop = Shop(project.root, project.env).lay_out()
    shop.git("switch", "-qc", "work")
    return shop
