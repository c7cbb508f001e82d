"""Adding a person's SSH key to the project's signers."""

import os
from pathlib import Path
from typing import NamedTuple

from rapid_core.errors import RapidError
from rapid_core.runs.approvals import signing
from rapid_core.runs.approvals.person import person_name, require_person
from rapid_core.runs.journal import require_repository
from rapid_core.workspace import git, sparse
from rapid_core.workspace.commands import spell_command
from rapid_core.workspace.files import write_atomically
from rapid_core.workspace.project import SIGNERS_FILE, Project


class Enrolment(NamedTuple):
    signer: str
    added: bool
    unattended: bool
    """Whether a program can use the key with no one there."""


def enrol(project: Project, key_file: Path | None, signer: str | None) -> Enrolment:
    """With `key_file`, this repository's approvals are signed with that key from now on."""
    require_person(spell_command(project, "enrol"))
    repository = require_repository(project)
    key = os.path.abspath(key_file) if key_file else signing.signing_key(repository)
    public = signing.public_key(key)
    signer = signer or person_name(project)
    if not signer.isprintable() or set(signer) & set(' ,"*?!#'):
        raise RapidError(f"`{signer}` cannot name a signer.", "Give an email address with --name.")
    if key_file:
        git.set_setting(repository, signing.KEY_SETTING, key)
    file = project.root / SIGNERS_FILE
    content = sparse.read_project_file(project, SIGNERS_FILE) or b""
    added = not any(public.encode() in line for line in signing.signer_lines(content))
    if added:
        newline = b"\r\n" if b"\r\n" in content else b"\n"
        separator = newline if content and not content.endswith(b"\n") else b""
        line = f'{signer} namespaces="{signing.NAMESPACE}" {public}'.encode()
        write_atomically(file, content + separator + line + newline)
    return Enrolment(signer, added, signing.signs_unattended(key))
