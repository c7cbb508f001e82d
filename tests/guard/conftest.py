import shutil

import pytest

from tests.support.guard import Shop, build_shop


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    root = tmp_path_factory.mktemp("shop").resolve()
    build_shop(root)
    return root


@pytest.fixture
def shop(pristine, folder, in_process, tmp_path):
    """A copy of the corpus's project. Its path has no space: commands use `{root}` unquoted."""
    root = tmp_path.resolve() / "shop"
    shutil.copytree(pristine, root, symlinks=True)
    return Shop(root, folder.env)
