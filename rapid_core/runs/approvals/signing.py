"""Signing statements with a person's SSH key, and checking them, through `ssh-keygen -Y`."""

import contextlib
import fnmatch
import functools
import hashlib
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rapid_core.errors import RapidError, Refused
from rapid_core.runs.approvals.statements import Decision, Statement
from rapid_core.workspace import git
from rapid_core.workspace.programs import find_program
from rapid_core.workspace.project import SIGNERS_FILE, Repository

NAMESPACE = "rapid-approval-v1"
KEY_SETTING = "rapid.signingKey"
_NAMESPACES_OPTION = rb'(?i),namespaces="[^"]*"|(?<=\s)namespaces="[^"]*",?'


def decide(repository: Repository, statement: Statement, signers: bytes | None) -> Decision:
    """The statement as a decision: signed where there are signers, and then only by one of them."""
    message = statement.encode()
    signer = signature = None
    if signers is not None:
        signature = sign(repository, signing_key(repository), message)
        signer = next(iter(principals(signers, signature)), None)
        if signer is None or not _verifies(signers, signer, signature, message):
            raise Refused(
                f"Your key is not among the signers in {SIGNERS_FILE} at the run's base.",
                "Ask a signer to decide, or run `rapid enrol` and have that merged first.",
            )
    identity = hashlib.sha256(message).hexdigest()
    return Decision(id=identity, statement=statement, signer=signer, signature=signature)


def is_signed_by(decision: Decision, signers: bytes) -> bool:
    if decision.signer is None or decision.signature is None:
        return False
    return _verifies(signers, decision.signer, decision.signature, decision.statement.encode())


def own_names(repository: Repository, signers: bytes) -> list[str]:
    """The names under which the person's key is enrolled, without signing anything."""
    public = public_key(signing_key(repository)).encode()
    lines = (line for line in signer_lines(signers) if public in line)
    return next((os.fsdecode(line.split()[0]).strip('"').split(",") for line in lines), [])


def signer_lines(signers: bytes) -> list[bytes]:
    """The lines that can allow an approval: no comments, and no keys kept to other namespaces."""

    def allows_ours(line: bytes) -> bool:
        option = re.search(rb'[\s,]namespaces="([^"]*)"', line, re.IGNORECASE)
        patterns = option[1].split(b",") if option else [b"*"]
        return any(fnmatch.fnmatchcase(NAMESPACE.encode(), pattern) for pattern in patterns)

    lines = _as_ssh_reads(signers).split(b"\n")
    return [line for line in lines if not line.lstrip().startswith(b"#") and allows_ours(line)]


def signing_key(repository: Repository) -> str:
    """The path of the person's key, or the text of its public half, as git is configured."""
    key = git.setting(repository, KEY_SETTING, kind="path")
    key = key or git.setting(repository, "user.signingKey", kind="path")
    if not key and (command := git.setting(repository, "gpg.ssh.defaultKeyCommand")):
        listed = _run(shlex.split(command)).stdout.decode(errors="replace")
        key = listed.partition("\n")[0]
    if not (is_literal(key) or (key and (repository.worktree / key).is_file())):
        problem = (
            f"git's signing key `{key}` is not an SSH key" if key else "git has no signing key"
        )
        raise RapidError(
            f"Approvals are signed with an SSH key, but {problem}.",
            "Run `git config --global user.signingKey ~/.ssh/KEY.pub`; or, to keep that for GPG, "
            f"set {KEY_SETTING} instead.",
        )
    return key if is_literal(key) else str(repository.worktree / key)


def is_literal(key: str) -> bool:
    return key.startswith(("key::", "ssh-", "sk-", "ecdsa-")) and " " in key


def sign(repository: Repository, key: str, message: bytes) -> str:
    """The signing program asks for the passphrase or the touch on the person's terminal."""
    program = git.setting(repository, "gpg.ssh.program", kind="path") or "ssh-keygen"
    with _files(message=message, key=key.removeprefix("key::").encode()) as folder:
        # Another signer, such as a password manager's, gets only what git would pass it.
        source = ["-f", str(folder / "key"), "-U"] if is_literal(key) else ["-f", key]
        quiet = ["-q"] if Path(program).stem == "ssh-keygen" else []
        argv = [program, "-Y", "sign", *quiet, "-n", NAMESPACE, *source, str(folder / "message")]
        if _run(argv, on_terminal=True).returncode or not (folder / "message.sig").exists():
            raise Refused(
                "Signing failed, so nothing was recorded.",
                "Check the passphrase, or that the key is plugged in or loaded, and try again.",
            )
        return (folder / "message.sig").read_text()


def public_key(key: str) -> str:
    """A key's type and public half, as a line of the signers file needs them."""
    texts = [key.removeprefix("key::")] if is_literal(key) else []
    for path in [] if texts else [Path(key), Path(f"{key}.pub")]:
        with contextlib.suppress(FileNotFoundError):
            texts.append(path.read_text(encoding="utf-8-sig", errors="replace"))
    if not any(map(is_literal, texts)):
        texts = [_run(["ssh-keygen", "-y", "-f", key]).stdout.decode(errors="replace")]
    for text in filter(is_literal, texts):
        return " ".join(text.split()[:2])
    raise RapidError(f"{key} is not an SSH key.", "Name a key made by `ssh-keygen`.")


def signs_unattended(key: str) -> bool:
    """Whether a program could sign with this key just now, with no passphrase and no touch."""
    if public_key(key).startswith("sk-"):
        return False
    with _files(message=b"", key=public_key(key).encode()) as folder:
        source = str(folder / "key") if is_literal(key) else key
        argv = ["ssh-keygen", "-Y", "sign", "-n", "rapid-probe", "-f", source]
        return _run([*argv, str(folder / "message")], unattended=True).returncode == 0


@functools.lru_cache(maxsize=32)
def principals(signers: bytes, signature: str) -> tuple[str, ...]:
    """The names on the first line that allows approvals with the signature's key."""
    # ssh-keygen stops at the first line with the key, whichever namespaces that line names, and
    # before 8.9 it crashes on one that names any.
    lines = b"\n".join(re.sub(_NAMESPACES_OPTION, b"", line) for line in signer_lines(signers))
    with _files(signers=lines, signature=signature.encode(errors="replace")) as folder:
        arguments = ["-f", str(folder / "signers"), "-s", str(folder / "signature")]
        found = _run(["ssh-keygen", "-Y", "find-principals", *arguments])
    return tuple(os.fsdecode(found.stdout).splitlines()) if found.returncode == 0 else ()


@functools.lru_cache(maxsize=32)
def _verifies(signers: bytes, signer: str, signature: str, message: bytes) -> bool:
    if not signer.isprintable():
        return False
    armoured = signature.encode(errors="replace")
    with _files(signers=_as_ssh_reads(signers), signature=armoured) as folder:
        arguments = ["-f", str(folder / "signers"), "-s", str(folder / "signature")]
        argv = ["ssh-keygen", "-Y", "verify", "-n", NAMESPACE, "-I", signer, *arguments]
        return _run(argv, stdin=message).returncode == 0


def _as_ssh_reads(signers: bytes) -> bytes:
    return signers.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


@contextlib.contextmanager
def _files(**contents: bytes) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="rapid-") as folder:
        for name, content in contents.items():
            Path(folder, name).write_bytes(content)
        yield Path(folder)


def _run(
    argv: list[str], *, stdin: bytes = b"", on_terminal: bool = False, unattended: bool = False
) -> "subprocess.CompletedProcess[bytes]":
    if not (program := find_program(argv[0])):
        raise RapidError(f"Signatures need `{argv[0]}`, which is not on PATH.", "Install OpenSSH.")
    argv = [program, *argv[1:]]
    if on_terminal:
        return subprocess.run(argv)
    env = dict(os.environ, SSH_ASKPASS_REQUIRE="never") if unattended else None
    return subprocess.run(
        argv, input=stdin, capture_output=True, env=env, start_new_session=unattended
    )
