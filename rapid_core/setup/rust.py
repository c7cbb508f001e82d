"""Rust crates and workspaces. Cargo locks its build folder, so nothing is gained by overlapping."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rapid_core.setup.automation import project_steps
from rapid_core.setup.choice import choose_gates
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import Proposal, Stack
from rapid_core.setup.tool import Tool

_DEFERRED = ("E0405", "E0412", "E0422", "E0425", "E0432", "E0433", "E0583", "E0599", "E0609")
_NOISE = r"-[vq]+|--(?:verbose|quiet|fix|allow-dirty|allow-staged|keep-going|release|nocapture)"
_OTHER_OUTPUT = r"--(?:message-format|color|target|target-dir)|-Z"
_SHORT = ("--message-format", "short")
# What other runners of the same tests share with `cargo test`.
_SHARED = re.compile(
    r" (?:--(?:workspace|all|all-features|no-default-features|locked)(?= |$)"
    r"|(?:-[pF]|--(?:package|features|exclude))[ =][^ -]\S*)"
)


def detect(files: ProjectFiles) -> Stack | None:
    if "Cargo.toml" not in files:
        return None
    is_root = "workspace" in files.toml("Cargo.toml") or len(files.nearby("Cargo.toml")) == 1
    gates = choose_gates(files, TOOLS, map(str.split, _implied(files, is_root=is_root)))
    install = "Install Rust with rustup, and put cargo on PATH"
    return Stack("Rust", "Cargo", install, gates, outputs=["/target/"] if is_root else [])


def _implied(files: ProjectFiles, *, is_root: bool) -> Iterator[str]:
    scope = "--workspace" if is_root else ""
    yield from (f"cargo check {scope}", f"cargo test {scope}")
    settings = files.text("Cargo.toml", "rust-toolchain.toml")
    if "clippy" in settings or files.nearby("clippy.toml", ".clippy.toml"):
        yield f"cargo clippy {scope} --all-targets"
    if "rustfmt" in settings or files.nearby("*rustfmt.toml"):
        yield "cargo fmt --all" if is_root else "cargo fmt"


def _build(gate: Proposal, files: ProjectFiles) -> Proposal:
    """Without the CI's RUSTFLAGS, for which Cargo would build everything again, and back."""
    env = {
        name: value for name, value in gate.env.items() if not re.match("RUSTFLAGS|CARGO_", name)
    }
    pinned = re.search(r"\b1\.(\d\d)\b", files.text("rust-toolchain*"))
    is_old = pinned and int(pinned[1]) < 74
    command = [word for word in gate.command if not (is_old and word == "--keep-going")]
    return replace(gate, command=command, env=env)


def _shared(command: list[str]) -> list[str]:
    return " ".join(_SHARED.findall(" ".join(command))).split()


def _check(gate: Proposal, files: ProjectFiles) -> Proposal:
    about = "The compiler's errors. Cargo redoes only what changed."
    return replace(_build(gate, files), about=about)


def _clippy(gate: Proposal, files: ProjectFiles) -> Proposal:
    """A denied lint would end the build, and hide the targets that depend on that one."""
    command = list(gate.command)
    if command[1] != "clippy":  # One of the many runs that cargo-hack would make.
        lints = command[command.index("--") :] if "--" in command else []
        targets = ["--all-targets"] if "--all-targets" in command else []
        command = ["cargo", "clippy", *_shared(command), *targets, "--keep-going", *_SHORT, *lints]
    command += [*([] if "--" in command else ["--"]), "--cap-lints", "warn"]
    return _build(replace(gate, command=command, strict=True), files)


def _doc(gate: Proposal, files: ProjectFiles) -> Proposal | None:
    """It is a check only where its warnings are denied. The gate does that itself."""
    flags, denials = re.subn(r"(?:-D|--deny) ?warnings", "", gate.env.get("RUSTDOCFLAGS", ""))
    flags, lints = re.subn(r"(?:-D|--deny) ?(?=rustdoc::)", "-W ", flags)
    if not (denials or lints) or "docsrs" in flags:  # That needs a nightly compiler.
        return None
    return replace(gate, env={"RUSTDOCFLAGS": flags.strip()} if flags.strip() else {}, strict=True)


def _format(gate: Proposal, files: ProjectFiles) -> Proposal:
    return replace(
        gate, command=gate.command[:-1] if gate.command[-1] == "--" else gate.command, env={}
    )


def _tests(gate: Proposal, files: ProjectFiles) -> Proposal:
    command = list(gate.command)
    if command[1] != "test":
        command = ["cargo", "test", *_shared(command), "--no-fail-fast", *_SHORT]
    if any(re.match(r"cargo test .*--doc\b", step.text) for step in project_steps(files)):
        # With no choice of targets, the same run has the examples in the docs too.
        command = [word for word in command if word not in ("--all-targets", "--tests")]
    return _build(replace(gate, command=command[:-1] if command[-1] == "--" else command), files)


TOOLS = (
    Tool(
        "cargo check",
        "types",
        gate="check",
        drop=f"{_NOISE}|--(?:all-targets|locked|frozen|tests|benches|examples|bins|lib)",
        drop_options=_OTHER_OUTPUT,
        refuse="-p|--(?:package|no-default-features|manifest-path|example|bin|test|bench)",
        add=["--all-targets", "--keep-going", *_SHORT],
        match=["**/*.rs"],
        full=["**/Cargo.toml"],
        parallel=False,
        builds=True,
        defer=_DEFERRED,
        adjust=_check,
    ),
    Tool(
        "cargo clippy",
        "lint",
        pattern=r"cargo (?:(?:hack|all-features)(?: \S+)*? )?clippy",
        drop=_NOISE,
        drop_options=_OTHER_OUTPUT,
        add=["--keep-going", *_SHORT],
        takes_value="-p",
        parallel=False,
        builds=True,
        defer=(*_DEFERRED, "unused import*", "unused variable*", "* never used*"),
        adjust=_clippy,
    ),
    Tool(
        "cargo doc",
        "lint",
        gate="doc",
        drop=_NOISE,
        drop_options=_OTHER_OUTPUT,
        refuse="--open",
        add=_SHORT,
        parallel=False,
        builds=True,
        adjust=_doc,
    ),
    Tool("cargo machete", "lint", gate="machete", drop="--fix|--with-metadata", only_reads=True),
    Tool("cargo shear", "lint", gate="shear", drop="--fix", parallel=False),
    Tool("cargo sort", "format", gate="sort", drop="-c", add=["--check"], only_reads=True),
    Tool(
        "cargo fmt",
        "format",
        drop="-v|--check|--verbose",
        drop_options="--emit|--color",
        add=["--check"],
        parallel=False,
        only_reads=True,
        adjust=_format,
    ),
    Tool(
        "cargo test",
        "tests",
        pattern=r"cargo (?:test|nextest run|llvm-cov(?! report| clean| show)|tarpaulin"
        r"|(?:hack|insta|all-features)(?: \S+)*? (?:test|nextest run))",
        drop=f"{_NOISE}|--no-fail-fast",
        drop_options=_OTHER_OUTPUT,
        refuse="--no-run",
        add=["--no-fail-fast", *_SHORT],
        takes_value="-p|--test",
        parallel=False,
        builds=True,
        adjust=_tests,
    ),
)
