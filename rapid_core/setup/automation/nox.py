"""The commands of nox's sessions and Invoke's tasks, as far as they are written out."""

import ast
import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import replace

from rapid_core.setup.automation.shell import read_script
from rapid_core.setup.automation.step import UNKNOWN, Step
from rapid_core.setup.project_files import ProjectFiles

Values = dict[str, list[str]]


def follow_nox(step: Step, files: ProjectFiles) -> list[Step] | None:
    if step.words[0] != "nox" or not (
        module := _parse(files.read(path := step.locate("noxfile.py")))
    ):
        return None
    values, functions = _definitions(module)
    sessions = {name: each for each in functions.values() if (name := _session_name(each))}
    named = step.operands("-[pktf]|--(?:python|force-python|extra-python|tags|keywords|.*backend)")
    named += [
        *step.option("--session", "--sessions"),
        {**step.variables, **step.env}.get("NOXSESSION", ""),
    ]
    chosen = [
        s for s in sessions if any(f"{n}-".replace("(", "-").startswith(f"{s}-") for n in named)
    ]
    at = replace(step, source=path, is_fetched=True)
    return [
        found
        for name in chosen or values.get("nox.options.sessions") or sessions
        if name in sessions
        for found in _read_function(sessions[name], at, dict(values), functions)
    ]


def follow_invoke(step: Step, files: ProjectFiles) -> list[Step] | None:
    path = step.locate("tasks.py")
    if step.words[0] not in ("invoke", "inv") or not (module := _parse(files.read(path))):
        return None
    values, functions = _definitions(module)
    names = [name for word in step.words[1:] if (name := word.replace("-", "_")) in functions]
    at = replace(step, source=path)
    # Unlike nox, it takes a line for a shell.
    lines = (s for n in names for s in _read_function(functions[n], at, dict(values), functions))
    return [each for line in lines for each in read_script(" ".join(line.words), line)] or None


def _definitions(module: ast.Module) -> tuple[Values, dict[str, ast.FunctionDef]]:
    values: Values = {}
    for statement in module.body:
        _assign(statement, values)
    return values, {each.name: each for each in module.body if isinstance(each, ast.FunctionDef)}


def _parse(text: str) -> ast.Module | None:
    with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        return ast.parse(text) if text else None
    return None


def _session_name(function: ast.FunctionDef) -> str:
    for decorator in function.decorator_list:
        if ast.unparse(decorator).partition("(")[0].endswith("session"):
            named = [k.value for k in getattr(decorator, "keywords", []) if k.arg == "name"]
            return "".join(_words(named[0], {})) if named else function.name
    return ""


def _read_function(
    function: ast.FunctionDef, at: Step, values: Values, functions: dict[str, ast.FunctionDef]
) -> Iterator[Step]:
    others = {name: each for name, each in functions.items() if each is not function}
    nodes = [n for n in ast.walk(function) if isinstance(n, ast.Call | ast.Assign | ast.AnnAssign)]
    for node in sorted(nodes, key=lambda node: node.lineno):
        match node:
            case ast.Call(ast.Attribute(ast.Name(), "run") | ast.Name("run"), arguments, keywords):
                words = tuple(word for each in arguments for word in _words(each, values))
                env = [_env(each.value, values) for each in keywords if each.arg == "env"]
                if words:
                    yield replace(at.setting(env[0] if env else {}), words=words, written=words)
            case ast.Call(ast.Attribute(_, "chdir" | "cd"), [folder]):
                at = at.within("".join(_words(folder, values)))
            case ast.Call(ast.Attribute(_, "notify"), [ast.Constant(str(name)), *_]) | ast.Call(
                ast.Name(name)
            ) if name in others:
                yield from _read_function(others.pop(name), at, dict(values), others)
            case _:
                _assign(node, values)


def _assign(node: ast.AST, values: Values) -> None:
    match node:
        case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
            values[ast.unparse(target)] = _words(value, values)


def _env(node: ast.expr, values: Values) -> dict[str, str]:
    pairs = zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ()
    return {"".join(_words(k, values)): "".join(_words(v, values)) for k, v in pairs if k}


def _words(node: ast.expr, values: Values) -> list[str]:
    match node:
        case ast.Constant(str(text)):
            return [text]
        case ast.JoinedStr(parts):
            return ["".join(" ".join(_words(part, values)) for part in parts)]
        case ast.FormattedValue(inner):
            return _words(inner, values)
        case ast.Name(name) if name in values:
            return values[name]
        case ast.Attribute(_, "posargs"):
            return []
        case ast.Starred(inner) | ast.Call(ast.Name("str" | "list" | "tuple"), [inner]):
            return _words(inner, values)
        case ast.List(items) | ast.Tuple(items):
            return [word for item in items for word in _words(item, values)]
        case ast.BinOp(left, ast.Add(), right):
            return _words(left, values) + _words(right, values)
        case ast.BoolOp(ast.Or(), [*_, default]) | ast.IfExp(_, _, default):
            return _words(default, values)
    return [UNKNOWN]
