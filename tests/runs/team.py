"""Two signers, each with a clone of one bare remote, and its CI."""

import json
import shutil

from tests.runs.shop import Shop
from tests.support.person import approve


class Team:
    def __init__(self, top, env):
        self.top, self.env = top, env
        self.ada, self.bob = Shop(top / "ada", env), Shop(top / "bob", env)

    def found(self, lay_out=Shop.lay_out):
        """Both are enrolled on main, and Ada is on a new branch."""
        ada, bob = self.ada, self.bob
        ada.git("init", "-q", "--bare", "../remote.git")
        for name, clone in (("ada", ada), ("bob", bob)):
            clone.git("init", "-q")
            clone.git("remote", "add", "origin", "../remote.git")
            clone.git("config", "user.email", f"{name}@example.invalid")
            lay_out(clone) if clone is ada else clone.git("pull", "-q", "origin", "main")
            clone.enrol(self.top / f"{name}.key")
            self.push(clone)
        ada.git("pull", "-q", "origin", "main")
        ada.git("switch", "-qc", "work")
        return self

    def copy_to(self, top, env):
        shutil.copytree(self.top, top, dirs_exist_ok=True)
        return Team(top, env)

    def push(self, clone):
        clone.commit()
        clone.git("push", "-qf", "origin", "HEAD")

    def hand_over(self, giver, taker):
        self.push(giver)
        branch = giver.git("branch", "--show-current")
        taker.git("fetch", "-q")
        taker.git("switch", "-qC", branch, f"origin/{branch}")
        return taker

    def merge(self, clone, then="later"):
        """Merge the clone's branch as a forge would, and begin another."""
        clone.commit()
        clone.git("fetch", "-q")
        clone.git("switch", "-qC", "main", "origin/main")
        clone.git("merge", "-q", "--no-ff", "--no-edit", "-")
        clone.git("push", "-q", "origin", "main")
        clone.git("switch", "-qc", then)

    def ci(self, clone):
        """`verify`'s answer in a fresh clone of the pushed branch."""
        self.push(clone)
        shutil.rmtree(self.top / "ci", ignore_errors=True)
        branch = clone.git("branch", "--show-current")
        clone.git("clone", "-q", "--branch", branch, "../remote.git", "../ci")
        return clone.at("../ci").rapid("verify", "--base", "origin/main", "--json").json

    def problems(self, clone):
        problems = self.ci(clone)["problems"]
        assert all("`" in problem["remedy"] for problem in problems)
        return "\n".join(f"{p['code']}: {p['path']} {p['message']}" for p in problems)

    def approve_a_feature(self):
        approve(self.ada.up_to_final())
        self.ada.ok("finish")
        return self


def edit_json(shop, path, edit):
    data = json.loads(shop.read(path))
    edit(data)
    shop.write(path, json.dumps(data))


def run_file(shop):
    (file,) = (shop.root / ".rapid/runs").iterdir()
    return file.relative_to(shop.root)
