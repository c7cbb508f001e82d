import pytest

from tests.lsp.editor import EDITORS, Editor


@pytest.fixture
async def start():
    """Starts editors on a scratch folder, and quits them after the test."""
    started = []

    async def start_editor(scratch, name="neovim", *, folders=(".",), adapt=None, review=False):
        started.append(editor := Editor(scratch, name))
        editor.options = {"review": True} if review else None
        await editor.launch()
        if folders is not None:
            editor.initialized = await editor.initialize(folders, adapt)
        return editor

    yield start_editor
    for editor in started:
        await editor.quit()


@pytest.fixture(params=EDITORS)
def client(request):
    """The name of each editor in turn."""
    return request.param
