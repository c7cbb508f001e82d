"""A change that is awkward to archive, and a way to compare what archiving leaves."""

from tests.support.spec_text import (
    ADDED,
    GAMMA,
    METADATA,
    PURPOSE,
    REMOVED,
    RENAMED,
    SPEC,
    removal,
    rename,
    requirement,
)

# The first and the last cannot be merged a second time.
DELTAS = {
    "reused": RENAMED + rename("Alpha", "Omega") + ADDED + requirement("Alpha"),
    "new/deep": PURPOSE + ADDED + GAMMA,
    "old/retired": REMOVED + removal("Alpha") + removal("Beta"),
}


def awkward_change(copies=1):
    """The files of a project whose change `work` updates, creates and retires so many specs."""
    files = {"openspec/changes/work/.openspec.yaml": METADATA + "retire_capabilities: true\n"}
    for number in range(copies):
        for name, delta in DELTAS.items():
            files[f"openspec/changes/work/specs/{name}{number}/spec.md"] = delta
            if not name.startswith("new"):
                files[f"openspec/specs/{name}{number}/spec.md"] = SPEC
    return files


def contents(root):
    """Each file's bytes under `openspec/`, and None for each folder."""
    return {
        path.relative_to(root).as_posix(): None if path.is_dir() else path.read_bytes()
        for path in (root / "openspec").rglob("*")
    }


def assert_nothing_lost(now, before, after):
    """Each file is whole, as it was or as it will be, and the change is whole in one place."""
    for path in before.keys() | after.keys():
        assert now.get(path) in (before.get(path), after.get(path)), path
    changes = [
        {path: content for path, content in tree.items() if content and "/changes/" in path}
        for tree in (now, before, after)
    ]
    assert changes[0] in changes[1:]
