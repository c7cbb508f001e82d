"""Checking the files that an agent has just edited."""

import zlib

from rapid_core.config.models import Config, load_config
from rapid_core.config.toml_file import ConfigError
from rapid_core.gates.learning import take_prompts
from rapid_core.gates.plan import gates_in, select_gates, spec_gates
from rapid_core.gates.request import CheckRequest
from rapid_core.gates.results import GateResult
from rapid_core.hooks import feedback
from rapid_core.hooks.context import HookContext
from rapid_core.hooks.events import Reply
from rapid_core.hooks.feedback import NEEDS_THE_PERSON, ByAudience, FeedbackSection, compose
from rapid_core.workspace import layout
from rapid_core.workspace.project import CONFIG_FILE

_MOST_NOTICES_REMEMBERED = 32


def after_edit(context: HookContext, *, learn_after: int | None, exclude_spec: bool) -> Reply:
    context.session.note_firing()
    inside = filter(None, map(context.project.relative, context.event.files))
    paths = [path for path in inside if path != "." and ".git" not in path.split("/")]
    if not paths:
        return Reply()
    if context.project.prefix:
        context.session.note_edit()
    advice: list[str] = []
    try:
        config = load_config(context.project)
        results = context.check(config, *_requests(config, paths, exclude_spec))
        if unwritten := [result for result in results if _lacks_only_deltas(result, paths)]:
            advice = [f"Still to write: {finding.one_line}" for finding in unwritten[0].findings]
        shares = context.divide([result for result in results if result not in unwritten])
        advice += take_prompts(context.project, learn_after) if learn_after else []
    except Exception as error:
        shares = ByAudience([], [feedback.error_section(error)])
        if CONFIG_FILE in paths and isinstance(error, ConfigError):
            advice = [f"No gate can run with {CONFIG_FILE} as it is now. {error}"]

    notice = compose(NEEDS_THE_PERSON, _news(context, shares.person))
    if not shares.agent:
        return Reply(advice=feedback.clip("\n".join(advice)), notice=notice)
    opening = f"Rapid found new problems after this edit. Fix them.{context.whereabouts}"
    return Reply(objection=compose(opening, shares.agent, advice), notice=notice)


def _requests(config: Config, paths: list[str], exclude_spec: bool) -> list[CheckRequest]:
    """The default profile narrowed to the files, then the spec items that they belong to."""
    default, specs = gates_in(config, "default"), list(spec_gates(config))
    if not default and not specs:
        select_gates(config, CheckRequest())  # Raises the error that says so.
    requests = []
    if any(gate.command for gate in default.values()):
        requests.append(CheckRequest(paths=paths, exclude_spec=True, on_edit=True))
    whole = [name for name in specs if name in default and default[name].on_edit]
    if whole and not exclude_spec:
        requests.append(CheckRequest(gates=whole))
    elif specs and (spec_files := list(filter(layout.classify, paths))):
        requests.append(CheckRequest(gates=specs, paths=spec_files, on_edit=True))
    return requests


def _lacks_only_deltas(result: GateResult, paths: list[str]) -> bool:
    """Whether all that is wrong is deltas yet to be written: a change begins with its proposal."""
    if not result.blocks or {finding.rule for finding in result.findings} != {"no-deltas"}:
        return False
    edited = filter(None, map(layout.classify, paths))
    begun = {place.folder for place in edited if place.inner.startswith("specs/")}
    lacking = filter(None, (layout.classify(finding.path or "") for finding in result.findings))
    return begun.isdisjoint(place.folder for place in lacking)


def _news(context: HookContext, notices: list[FeedbackSection]) -> list[FeedbackSection]:
    """The notices that the person has not had yet: a missing tool is missing at every edit."""
    if not notices:
        return []
    memory = context.session.recall()
    checksums = {zlib.crc32(ascii(notice).encode()): notice for notice in notices}
    news = {key: notice for key, notice in checksums.items() if key not in memory.told}
    told = (*memory.told, *news)[-_MOST_NOTICES_REMEMBERED:]
    context.session.remember(memory._replace(told=told))
    return list(news.values())
