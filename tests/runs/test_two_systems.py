"""The agent in a container and the person on its host, who see one folder at two paths."""

import contextlib

from tests.runs.shop import SPEC, SPEC_FILE, Shop
from tests.support.claude import Session, captured, hook_up
from tests.support.person import approve, decide
from tests.support.project import clean_environment


@contextlib.contextmanager
def on_the_host(shop, tmp_path):
    env = clean_environment(tmp_path / "host") | {"EDITOR": "vi", "SHELL": "/bin/zsh"}
    host = Shop(shop.root.rename(tmp_path / "host/work"), env)
    yield host
    host.root.rename(shop.root)


def test_a_run_is_approved_on_the_host(shop, tmp_path):
    shop.propose()
    with on_the_host(shop, tmp_path) as host:
        approve(host, "spec")
    shop.implement().ok("check", "--signoff")
    with on_the_host(shop, tmp_path) as host:
        approve(host, "final")
    assert shop.ok("finish", "--json").json["verdict"] == "PASS"


def test_a_protected_file_is_restored_on_the_host(shop, tmp_path):
    hook_up(shop, shop.read("rapid.toml"), guard=True)
    session = Session(shop)
    session.begin_shell("./script")
    shop.write(SPEC_FILE, "Gone")
    assert SPEC_FILE in session.one(captured("PostToolUse-Bash")).text
    with on_the_host(shop, tmp_path) as host:
        code, screen = decide(host, "restore")
        assert code == 0, screen
    assert shop.read(SPEC_FILE) == SPEC
