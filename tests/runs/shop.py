"""A small governed project, and the steps of a run in it."""

import sys

from tests.support.person import approve, decide
from tests.support.project import Scratch

CHANGE = "add-discount"
FOLDER = f"openspec/changes/{CHANGE}"
SPEC_FILE, DELTA_FILE = "openspec/specs/cart/spec.md", f"{FOLDER}/specs/cart/spec.md"
CONFIG = """\
[gates.lint]
command = "ruff check --no-cache --select F --output-format concise ."

[gates.specs]
uses = "openspec"
"""
PYTEST_GATE = f"""
[gates.tests]
command = ['{sys.executable}', '-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider',
    '--junitxml={{report}}']
env = {{ PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }}
"""
SPEC = """\
# cart Specification

## Purpose
Describe how a customer's cart is priced, so that every total can be explained.

## Requirements
### Requirement: Total
The system SHALL add up the prices in the cart.

#### Scenario: Two items
- **WHEN** the cart holds two items
- **THEN** the total is their sum
"""
REQUIREMENT = """\
### Requirement: Discount
The system SHALL take a tenth off totals over 100.

#### Scenario: Large order
- **WHEN** the total is 200
- **THEN** the customer pays 180
"""
CART = "".join(f"RATE_{number} = {number}\n" for number in range(30))
DISCOUNT = "RATE_25 = 25\nDISCOUNT = 0.1\n"


class Shop(Scratch):
    def lay_out(self, config=CONFIG):
        self.write_all({"rapid.toml": config, SPEC_FILE: SPEC, "cart.py": CART})
        self.commit("Open the shop")
        return self

    def ok(self, *args):
        result = self.rapid(*args)
        assert result.code == 0, result.text
        return result

    @property
    def action(self):
        return self.ok("next", "--json").json["action"]

    @property
    def step(self):
        action = self.action
        waiting = action["kind"] == "await_approval"
        return f"approve {action['approval']}" if waiting else action["kind"]

    @property
    def status(self):
        return self.ok("status", "--json").json

    @property
    def receipt(self):
        (file,) = (self.root / ".rapid/receipts").iterdir()
        return file.relative_to(self.root)

    def propose(self, *options):
        self.ok("start", CHANGE, *options)
        self.write(f"{FOLDER}/proposal.md", "## Why\nLarge orders should cost less.\n")
        self.write(f"{FOLDER}/tasks.md", "## 1. Build\n- [ ] 1.1 Add the Discount\n")
        if not {"chore", "bugfix"} & set(options):
            self.write(DELTA_FILE, f"## ADDED Requirements\n{REQUIREMENT}")
        return self

    def implement(self):
        self.replace("cart.py", "RATE_25 = 25\n", DISCOUNT)
        self.replace(f"{FOLDER}/tasks.md", "[ ]", "[x]")
        return self

    def up_to_final(self):
        self.propose()
        approve(self, "spec")
        self.implement().ok("check", "--signoff")
        return self

    def conclude(self):
        self.ok("check", "--signoff")
        approve(self, "final")
        self.ok("finish")
        return self

    def enrol(self, key):
        made = self.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key)
        assert made.code == 0, made.text
        code, screen = decide(self, "enrol", "--key", key)
        assert code == 0, screen
        return screen

    def archive(self):
        """What `openspec archive` does for this change; the end-to-end tests run the real one."""
        self.write(SPEC_FILE, f"{self.read(SPEC_FILE)}\n{REQUIREMENT}")
        (self.root / "openspec/changes/archive").mkdir(exist_ok=True)
        (self.root / FOLDER).rename(self.root / f"openspec/changes/archive/2027-01-02-{CHANGE}")

    def upstream(self, path, old, new):
        """Commit an edit on main, and come back."""
        self.git("switch", "-q", "main")
        self.replace(path, old, new)
        commit = self.commit("Upstream")
        self.git("switch", "-q", "-")
        return commit
