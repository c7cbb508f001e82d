"""One server serves every project and worktree of its repository, and nothing else."""

import pytest

from rapid_core.errors import RapidError
from rapid_mcp.directories import choose_project
from tests.support.mcp import connect


async def test_it_starts_without_a_project_and_serves_one_that_appears(folder, mode):
    async with connect(folder, mode) as session:
        assert "rapid init" in await session.error("next")
        folder.write("rapid.toml", "[gates.git]\ncommand = 'git --version'\n")
        assert (await session.call("check"))["passed"]


async def test_a_worktree_made_mid_session_must_be_named(governed):
    async with connect(governed) as session:
        assert (await session.call("check"))["passed"]
        tree = governed.at("../tree")
        governed.git("worktree", "add", "-q", tree.root)
        tree.write("app.txt", "bad\n")
        refusal = await session.error("check")
        assert "`directory`" in refusal and str(tree.root.resolve()) in refusal

        report = await session.call("check", directory=str(tree.root / "openspec"))
        assert not report["passed"]
        assert report["directory"] == str(tree.root.resolve())
        assert (await session.call("check", directory=str(governed.root)))["passed"]
        mixed = {"directory": str(governed.root), "paths": [str(tree.root / "app.txt")]}
        assert "outside the worktree" in await session.error("check", **mixed)


async def test_a_project_that_git_does_not_track_yet_is_noticed(project):
    gate = "[gates.git]\ncommand = 'git --version'\n"
    project.write("apps/api/rapid.toml", gate)
    async with connect(project) as session:
        await session.call("next")
        project.write("libs/web/rapid.toml", gate)
        assert (await session.call("next", directory="libs"))["directory"].endswith("libs/web")
        await session.call("next", directory="apps")
        project.write("apps/new/rapid.toml", gate)
        assert "More than one" in await session.error("check", directory="apps")


async def test_it_accepts_the_paths_that_the_command_line_does(governed):
    governed.git("worktree", "add", "-q", ".claude/worktrees/inner")
    (governed.root / "link.txt").symlink_to(governed.write("../outside.txt", ""))
    accepted = {"link.txt": True, ".": True, "..": False, "../outside.txt": False}
    accepted |= {".claude/worktrees/inner": False, ".claude/worktrees/inner/app.txt": False}
    async with connect(governed) as session:
        for path, is_accepted in accepted.items():
            assert governed.rapid("check", "--path", path).code == (0 if is_accepted else 2), path
            ask = session.call if is_accepted else session.error
            await ask("check", directory=".", paths=[path])


@pytest.mark.usefixtures("in_process")
class TestChoosing:
    def test_the_only_project_is_found_from_above_and_below(self, project):
        project.write_all({"apps/api/rapid.toml": "", "apps/api/src/a": "", "docs/a": ""})
        api = project.root / "apps/api"
        assert choose_project(project.root, None).root == api
        assert choose_project(api / "src", None).root == api
        assert choose_project(project.root, "apps").root == api
        assert choose_project(project.root / "docs", "../apps/api/src").root == api

    @pytest.mark.parametrize("other", [".", "apps/web"])
    def test_among_several_one_must_be_named(self, project, other):
        project.write("apps/api/rapid.toml", "")
        choose_project(project.root, None)
        project.write(f"{other}/rapid.toml", "")
        project.commit()
        with pytest.raises(RapidError, match="apps/api"):
            choose_project(project.root, None)
        assert choose_project(project.root, other).root == project.root / other

    def test_an_ignored_project_is_not_a_rival(self, project):
        project.write_all({"rapid.toml": "", ".gitignore": "vendor\n", "vendor/x/rapid.toml": ""})
        assert choose_project(project.root, None).root == project.root

    def test_a_nested_repository_belongs_to_the_project_around_it(self, project):
        project.write("rapid.toml", "")
        project.git("init", "-q", "vendor")
        assert choose_project(project.root, "vendor").root == project.root

    @pytest.mark.parametrize("with_git", [True, False])
    def test_nothing_outside_is_served(self, folder, with_git):
        other = folder.at("../other")
        for place in (folder, other):
            place.write("rapid.toml", "")
            if with_git:
                place.git("init", "-q")
        (folder.root / "link").symlink_to(other.root)
        for directory in ("../other", "link", "/"):
            with pytest.raises(RapidError, match="outside"):
                choose_project(folder.root, directory)
        with pytest.raises(RapidError, match="not a folder"):
            choose_project(folder.root, "missing")
