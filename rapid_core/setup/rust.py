"""Rust crates and workspaces. Cargo locks its build folder, so nothing is gained by overlapping."""

import re

from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import ABOUT_FORMAT, ABOUT_TESTS, Proposal, Stack


def detect(files: ProjectFiles) -> Stack | None:
    if "Cargo.toml" not in files:
        return None
    is_root = "workspace" in files.toml("Cargo.toml") or len(files.nearby("Cargo.toml")) == 1
    scope = ["--workspace"] if is_root else []
    everything = [*scope, "--all-targets", "--keep-going", "--message-format", "short"]
    gates = [
        Proposal(
            "check",
            "The compiler's errors. Cargo redoes only what changed.",
            ["cargo", "check", *everything],
            match=["**/*.rs"],
            full=["**/Cargo.toml"],
            parallel=False,
            builds=True,
        )
    ]
    habits = files.automation() + files.text("Cargo.toml", "rust-toolchain.toml")
    if "clippy" in habits or files.nearby("clippy.toml", ".clippy.toml"):
        # A denied lint would end the build, and hide the targets that depend on that one.
        command = ["cargo", "clippy", *everything, "--", "--cap-lints", "warn"]
        about = "Clippy, at the end of a turn."
        gates.append(Proposal("lint", about, command, parallel=False, builds=True, strict=True))
    if re.search(r"cargo (?:\+\S+ )?fmt|rustfmt", habits) or files.nearby("*rustfmt.toml"):
        command = ["cargo", "fmt", *(["--all"] if is_root else []), "--check"]
        gates.append(Proposal("format", ABOUT_FORMAT, command, parallel=False))
    command = ["cargo", "test", *scope, "--no-fail-fast", "--message-format", "short"]
    gates.append(Proposal("tests", ABOUT_TESTS, command, parallel=False, builds=True))
    install = "Install Rust with rustup, and put cargo on PATH"
    return Stack("Rust", "Cargo", install, gates, outputs=["/target/"] if is_root else [])
