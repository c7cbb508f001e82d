import pytest

from tests.probe.till import Till


@pytest.fixture
def till(project, tmp_path):
    """A committed project whose tests unittest runs. It has a temporary folder of its own."""
    (tmp_path / "tmp").mkdir()
    return Till(project.root, project.env | {"TMPDIR": str(tmp_path / "tmp")}).lay_out()
