import shutil

import pytest

from tests.runs.shop import Shop
from tests.runs.team import Team
from tests.support.project import clean_environment


@pytest.fixture
def shop(project):
    """The shop, on a branch that has just left main. Without confinement, no mutant runs."""
    shop = Shop(project.root, project.env | {"RAPID_CONFINEMENT": "none"}).lay_out()
    shop.git("switch", "-qc", "work")
    return shop


@pytest.fixture(scope="session")
def founded(tmp_path_factory):
    """A team, and the same with a finished feature. Tests get copies."""
    if not shutil.which("ssh-keygen"):
        pytest.skip("needs ssh-keygen")
    top = tmp_path_factory.mktemp("team")
    env = clean_environment(top / "home")
    team = Team(top / "founded", env).found()
    return team, team.copy_to(top / "finished", env).approve_a_feature()


@pytest.fixture
def team(founded, folder):
    return founded[0].copy_to(folder.root, folder.env)


@pytest.fixture
def finished(founded, folder):
    return founded[1].copy_to(folder.root, folder.env)
