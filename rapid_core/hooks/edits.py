"""Checking the file that an agent has just edited."""

import re
import zlib
from pathlib import Path

from rapid_core.config.models import Config, load_config
from rapid_core.config.toml_file import ConfigError
from rapid_core.gates.learning import take_prompts
from rapid_core.gates.request import CheckRequest
from rapid_core.gates.results import GateResult
from rapid_core.gates.selection import gates_in, select_gates, spec_gates
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.feedback import (
    NEEDS_THE_PERSON,
    ByAudience,
    Feedback,
    Section,
    clipped,
    error_section,
    worded,
)
from rapid_core.workspace.project import CONFIG_FILE

_SPEC_FILE = re.compile(r"openspec/(?:changes/[^/]+|specs)/")
_MOST_NOTICES_REMEMBERED = 32


def after_edit(
    context: HookContext, file: Path, *, learn_after: int | None, exclude_spec: bool
) -> Feedback:
    context.session.note_firing()
    path = context.project.relative(file)
    if path is None or path == "." or ".git" in path.split("/"):
        return Feedback()
    if context.project.prefix:
        context.session.note_edit()
    advice: list[str] = []
    try:
        config = load_config(context.project)
        results = context.check(config, *_requests(config, path, exclude_spec))
        if unwritten := [result for result in results if _lacks_only_deltas(result, path)]:
            advice = [f"Still to write: {unwritten[0].findings[0].one_line}"]
        shares = context.shares([result for result in results if result not in unwritten])
        advice += take_prompts(context.project, learn_after) if learn_after else []
    except Exception as error:
        shares = ByAudience([], [error_section(error)])
        if path == CONFIG_FILE and isinstance(error, ConfigError):
            advice = [f"No gate can run with {CONFIG_FILE} as it is now. {error}"]

    notice = worded(NEEDS_THE_PERSON, _news(context, shares.person))
    if not shares.agent:
        return Feedback(advice=clipped("\n".join(advice)), notice=notice)
    opening = f"Rapid found new problems after this edit. Fix them.{context.whereabouts}"
    return Feedback(objection=worded(opening, shares.agent, advice), notice=notice)


def _requests(config: Config, path: str, exclude_spec: bool) -> list[CheckRequest]:
    """The default profile narrowed to the file, then the spec item that it belongs to."""
    default, specs = gates_in(config, "default"), list(spec_gates(config))
    if not default and not specs:
        select_gates(config, CheckRequest())  # Raises the error that says so.
    requests = []
    if any(gate.command for gate in default.values()):
        requests.append(CheckRequest(paths=[path], exclude_spec=True, on_edit=True))
    whole = [name for name in specs if name in default and default[name].on_edit]
    if whole and not exclude_spec:
        requests.append(CheckRequest(gates=whole))
    elif specs and _SPEC_FILE.match(path):
        requests.append(CheckRequest(gates=specs, paths=[path], on_edit=True))
    return requests


def _lacks_only_deltas(result: GateResult, path: str) -> bool:
    """Every change begins with its proposal, and that edit is no mistake."""
    rules = {finding.rule for finding in result.findings}
    return result.blocks and rules == {"no-deltas"} and "specs" not in path.split("/")[3:4]


def _news(context: HookContext, notices: list[Section]) -> list[Section]:
    """A tool that is missing is missing at every edit; the person needs to hear that once."""
    if not notices:
        return []
    memory = context.session.recall()
    checksums = {zlib.crc32(ascii(notice).encode()): notice for notice in notices}
    news = {key: notice for key, notice in checksums.items() if key not in memory.told}
    told = (*memory.told, *news)[-_MOST_NOTICES_REMEMBERED:]
    context.session.remember(memory._replace(told=told))
    return list(news.values())
