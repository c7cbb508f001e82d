import pytest

from rapid_core.workspace.layout import classify


@pytest.mark.parametrize(
    ("path", "area", "change", "inner", "capability"),
    [
        ("specs", "approved", None, "", None),
        ("specs/spec.md", "approved", None, "spec.md", None),
        ("specs/id/auth/spec.md", "approved", None, "id/auth/spec.md", "id/auth"),
        ("changes/a", "active", "a", "", None),
        ("changes/a/specs/spec.md", "active", "a", "specs/spec.md", None),
        ("changes/a/notes/auth/spec.md", "active", "a", "notes/auth/spec.md", None),
        ("changes/a/specs/auth/spec.md", "active", "a", "specs/auth/spec.md", "auth"),
        ("changes/archive/x-a/specs/auth/spec.md", "archived", "x-a", "specs/auth/spec.md", "auth"),
    ],
)
def test_a_path_is_classified(path, area, change, inner, capability):
    found = classify(f"openspec/{path}")
    assert (found.area, found.change, found.inner) == (area, change, inner)
    assert found.capability == capability


@pytest.mark.parametrize(
    "path", ["openspec", "openspec/changes", "openspec/changes/archive", "a/openspec/specs/b"]
)
def test_other_paths_are_not(path):
    assert classify(path) is None
