"""Walking a command's statements as the shell would, to foresee what they do.

Where a condition cannot be decided, every branch is taken.
"""

import contextlib
import re
from collections.abc import Callable, Iterator

from rapid_core.guard.shell import expansion, syntax, values
from rapid_core.guard.shell.builtins import DECLARATIONS, Jump, decide_test
from rapid_core.guard.shell.limits import Budget, check_nesting
from rapid_core.guard.shell.parser import parse_script
from rapid_core.guard.shell.state import Shell, UnreadSource
from rapid_core.guard.shell.syntax import Redirect, Statement, Word
from rapid_core.guard.shell.values import UNKNOWN, Result, Stream, join_results, silent_result

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[[^]]*\])?(\+?)=", re.ASCII)
_WRITING = (">", ">>", ">>&", "&>", "&>>", "<>", ">&")


def interpret(shell: Shell, script: str | Statement, stdin: Stream) -> Result:
    """Follow source, or statements already read, to their end or their `exit`."""
    unread = ""
    if isinstance(script, str):
        check_nesting(shell.depth)
        shell.budget.spend(5, text=script)
        # The outermost reading has its own budget, so that a long command's start is followed.
        budget = shell.budget if shell.depth else Budget()
        script, unread = parse_script(script, budget, shell.depth)
    shell.depth += 1
    result = _run_branch(shell, script, stdin)
    shell.depth -= 1
    if unread:
        shell.foresee(UnreadSource(unread, shell.cwd))
    return result


def _run(shell: Shell, statement: Statement, stdin: Stream) -> Result:
    shell.budget.spend()
    match statement:
        case syntax.Command():
            return _command(shell, statement, stdin)
        case syntax.Sequence(statements):
            return join_results([_run(shell, inner, stdin) for inner in statements])
        case syntax.Subshell(body, background):
            shell.forecast.background |= background
            return _run_branch(shell.fork(), body, stdin)
        case syntax.Pipeline(stages, negated):
            result = _pipeline(shell, stages, stdin)
            return result.negate() if negated else result
        case syntax.Chain():
            return _chain(shell, statement, stdin)
        case syntax.If(branches):
            tested = ((_run(shell, test, stdin).succeeded, body) for test, body in branches)
            return _first_of(shell, tested, stdin)
        case syntax.Case():
            return _case(shell, statement, stdin)
        case syntax.For(name, items, body):
            return _repeat(shell, _for_turns(shell, name, items), body, stdin)
        case syntax.While(condition, body):
            return _repeat(shell, _while_turns(shell, condition, stdin), body, stdin)
        case syntax.Redirected(body, redirects):
            return _with_redirects(shell, redirects, stdin, lambda stdin: _run(shell, body, stdin))
        case syntax.Function(name, body):
            shell.functions[syntax.spelling(name)] = body
            return silent_result(True)


def _run_branch(shell: Shell, statement: Statement, stdin: Stream) -> Result:
    """Follow something that may not run, so that a jump in it skips nothing after it."""
    try:
        return _run(shell, statement, stdin)
    except Jump:
        return silent_result()


def _pipeline(shell: Shell, stages: list[Statement], stdin: Stream) -> Result:
    if len(stages) == 1:
        return _run(shell, stages[0], stdin)
    result = Result(None, stdin)
    for stage in stages:
        result = _run_branch(shell.fork(), stage, result.output)
    return result


def _chain(shell: Shell, chain: syntax.Chain, stdin: Stream) -> Result:
    results = [_run(shell, chain.first, stdin)]
    status = results[0].succeeded
    for wanted, link in chain.links:
        if status is None:
            results.append(_run_branch(shell, link, stdin))
            status = None if results[-1].succeeded in (wanted, None) else not wanted
        elif status == wanted:
            results.append(_run(shell, link, stdin))
            status = results[-1].succeeded
    return Result(status, join_results(results).output)


def _case(shell: Shell, case: syntax.Case, stdin: Stream) -> Result:
    subject = expansion.string(shell, case.subject)

    def applies(patterns: list[Word]) -> bool | None:
        answers = [expansion.matches_pattern(shell, subject, pattern) for pattern in patterns]
        return any(answers) or (None if None in answers else False)

    return _first_of(shell, ((applies(words), body) for words, body in case.branches), stdin)


def _first_of(
    shell: Shell, branches: Iterator[tuple[bool | None, Statement]], stdin: Stream
) -> Result:
    """Follow each branch that may be the one, all from the same folder."""
    results: list[Result] = []
    ends_in = None
    for applies, body in branches:
        if applies is False:
            continue
        starts_in = shell.cwd
        results.append((_run if applies and not results else _run_branch)(shell, body, stdin))
        ends_in, shell.cwd = ends_in or shell.cwd, starts_in
        if applies:
            break
    shell.cwd = ends_in or shell.cwd
    return Result(None, join_results(results).output)


def _for_turns(shell: Shell, name: Word, items: list[Word]) -> Iterator[None]:
    for item in expansion.arguments(shell, items):
        shell.variables[syntax.spelling(name)] = [item]
        yield


def _while_turns(shell: Shell, condition: Statement, stdin: Stream) -> Iterator[None]:
    position = None  # Only a loop that reads its input is followed more than once.
    while position != stdin.position:
        position = stdin.position
        if _run(shell, condition, stdin).succeeded is False:
            return
        yield


def _repeat(shell: Shell, turns: Iterator[None], body: Statement, stdin: Stream) -> Result:
    results = []
    for _ in turns:
        try:
            results.append(_run(shell, body, stdin))
        except Jump as jump:
            if jump.keyword != "continue":
                break
        if shell.budget.low:
            break
    return Result(None, join_results(results).output)


def _command(shell: Shell, command: syntax.Command, stdin: Stream) -> Result:
    words = command.words
    first = syntax.bare(words[0]) if words else ""
    if first == "[[":
        return _double_brackets(shell, words[1:-1], stdin)
    if first in DECLARATIONS:
        words = [word for word in words if not _assign(shell, word)]
    count = next((i for i, word in enumerate(words) if not _match_assignment(word)), len(words))
    argv = expansion.arguments(shell, words[count:])
    with _temporary_assignments(shell, words[:count] if argv else []):
        for word in words[:count]:
            _assign(shell, word)
        return _with_redirects(
            shell, command.redirects, stdin, lambda stdin: _call(shell, argv, stdin)
        )


def _double_brackets(shell: Shell, words: list[Word], stdin: Stream) -> Result:
    if len(words) == 3 and syntax.bare(words[1]) in ("=", "==", "!="):
        same = expansion.matches_pattern(shell, expansion.string(shell, words[0]), words[2])
        return silent_result(None if same is None else same == (syntax.bare(words[1]) != "!="))
    return decide_test(shell, [expansion.string(shell, word) for word in words], stdin)


def _call(shell: Shell, argv: list[str], stdin: Stream) -> Result:
    if not argv:
        return silent_result()
    # A function is out of reach while it runs, which ends recursion.
    body = shell.functions.pop(argv[0], None)
    if body is None:
        return shell.execute(shell, argv, stdin)
    outer, shell.arguments = shell.arguments, shell.arguments[:1] + argv[1:]
    result = _run_branch(shell, body, stdin)
    shell.arguments, shell.functions[argv[0]] = outer, body
    return result


def _match_assignment(word: Word) -> re.Match[str] | None:
    return _ASSIGNMENT.match(syntax.bare(word[:1]))


def _assign(shell: Shell, word: Word) -> bool:
    if not (match := _match_assignment(word)):
        return False
    name, subscript, adding = match.groups()
    old = shell.variables.get(name, []) if adding or subscript else []
    if isinstance(word[-1], syntax.Array):
        items = old + expansion.arguments(shell, list(word[-1].words))
    else:
        start = syntax.Text(match.string[match.end() :], quoted=False)
        value = expansion.string(shell, (start, *word[1:]))
        items = [*old, value] if subscript else [values.limit_size("".join(old[:1]) + value)]
    shell.budget.spend(len(items) / 50, text="".join(items[:1]))
    shell.assign(name, items)
    return True


@contextlib.contextmanager
def _temporary_assignments(shell: Shell, assignments: list[Word]) -> Iterator[None]:
    """Undo the assignments before a command once it has run."""
    names = [match[1] for word in assignments if (match := _match_assignment(word))]
    earlier = {name: shell.variables.get(name) for name in names}
    yield
    for name, items in earlier.items():
        shell.variables.pop(name, None)
        if items is not None:
            shell.variables[name] = items


def _with_redirects(
    shell: Shell, redirects: list[Redirect], stdin: Stream, run: Callable[[Stream], Result]
) -> Result:
    results: list[Result] = []
    captured = False
    for redirect in redirects:
        if redirect.operator.startswith("<<"):
            body = expansion.string(shell, redirect.target)
            stdin = Stream(f"{body}\n" if redirect.operator == "<<<" else body)
            continue
        for path in expansion.arguments(shell, [redirect.target]):
            if redirect.operator == "<" and redirect.descriptor in ("", "0"):
                stdin = _contents(shell, path)
            elif redirect.operator in _WRITING and not _is_descriptor(redirect, path):
                is_output = redirect.descriptor in ("", "1")
                captured |= is_output
                earlier = shell.disk.pending_content(shell.locate(path))
                kept = [Result(None, earlier)] if earlier and ">>" in redirect.operator else []
                shell.write(path, _output_of(kept, results) if is_output else None)
    results.append(run(stdin))
    return silent_result(results[0].succeeded) if captured else results[0]


def _is_descriptor(redirect: Redirect, target: str) -> bool:
    return redirect.operator == ">&" and not target.strip(f"-0123456789{UNKNOWN}")


def _contents(shell: Shell, path: str) -> Stream:
    file = shell.locate(path)
    return Stream(lambda: shell.disk.read(file))


def _output_of(earlier: list[Result], later: list[Result]) -> Stream:
    return Stream(lambda: join_results(earlier + later).output.text())
