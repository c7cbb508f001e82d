from rapid_core.warm.rehearsal import rehearse


def test_each_scene_plays_to_its_end_and_stays_on_the_stage(tmp_path, in_process, monkeypatch):
    """One that ended in an error would warm the wrong code, and nothing else would show it."""
    monkeypatch.setattr("threading.enumerate", list)  # Pytest's own threads are not ours to join.
    before = set(tmp_path.rglob("*"))
    *quiet, (exit_code, _, feedback) = rehearse(tmp_path.resolve() / "stage")
    assert quiet == [(0, b"", b"")] * 3
    assert exit_code == 2
    assert b"app.py:1:1 X1 A finding" in feedback
    assert set(tmp_path.rglob("*")) == before
