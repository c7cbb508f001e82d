"""Rust crates and workspaces. Cargo locks its build folder, so nothing is gained by overlapping."""

import re

from rapid_core.setup.project_files import ProjectFiles, Proposal, Stack


def detect(survey: ProjectFiles) -> Stack | None:
    if "Cargo.toml" not in survey.files:
        return None
    is_member = len(survey.nearby("Cargo.toml")) > 1 and "workspace" not in survey.toml(
        "Cargo.toml"
    )
    scope = [] if is_member else ["--workspace"]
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
    habits = survey.automation() + survey.text("Cargo.toml", "rust-toolchain.toml")
    if "clippy" in habits or survey.nearby("clippy.toml", ".clippy.toml"):
        command = ["cargo", "clippy", *everything, "--", "-D", "warnings"]
        about = "Clippy, at the end of a turn."
        gates.append(Proposal("lint", about, command, parallel=False, builds=True))
    if re.search(r"cargo (?:\+\S+ )?fmt|rustfmt", habits) or survey.nearby("*rustfmt.toml"):
        command = ["cargo", "fmt", *([] if is_member else ["--all"]), "--check"]
        about = "Formatting is checked at the end of a turn, and never rewritten."
        gates.append(Proposal("format", about, command, parallel=False))
    command = ["cargo", "test", *scope, "--no-fail-fast", "--message-format", "short"]
    about = "The tests, at the end of a turn."
    gates.append(Proposal("tests", about, command, parallel=False, builds=True))
    install = "Install Rust with rustup, and put cargo on PATH"
    return Stack("Rust", "Cargo", install, gates, outputs=[] if is_member else ["/target/"])
