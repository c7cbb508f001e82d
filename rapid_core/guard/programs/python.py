"""Python given on the command line: the paths that its text hands to functions that write.

Text, lists and dictionaries that the code spells out are worked out; all else is UNKNOWN. A
function is known by its last name, and a method is one whose first argument is its object.
"""

import ast
import contextlib
import warnings
from collections.abc import Iterable
from posixpath import basename, dirname, join, splitext

from rapid_core.guard.programs.inline_code import WRITE_MODE, run_file_function
from rapid_core.guard.programs.program import ProgramCall
from rapid_core.guard.shell.values import UNKNOWN, Result, Stream, safe_replace

# A tuple holds the paths that a search of the disk found; what the code spells out is a list.
Value = str | list["Value"] | tuple[str, ...] | dict[str, "Value"]

_LONGEST = 100_000
_LONGEST_TEXT = 1_000
_MOST_TURNS = 50
_SPAWNERS = ("run", "call", "check_call", "check_output", "Popen", "popen", "spawn", "system")
_JOINERS = ("Path", "join", "joinpath", "str", "abspath", "absolute", "realpath", "resolve")


def python(call: ProgramCall) -> Result:
    # What follows `-c CODE` or `-m MODULE` is the program's, whatever it looks like.
    for option, value in call.given.options:
        rest = call.args[call.args.index(value) + 1 :] if value in call.args else call.operands
        if option == "-m":
            return call.run([value.partition(".__main__")[0], *rest])
        if option == "-c":
            return _follow(call, value, [option, *rest])
    if call.operands[:1] in ([], ["-"]):
        return _follow(call, call.stdin.text(), call.operands)
    if written := call.disk.pending_content(call.shell.locate(call.operands[0])):
        return _follow(call, written.text(), call.operands)
    return call.run([UNKNOWN, *call.operands])


def _follow(call: ProgramCall, code: str, argv: list[str]) -> Result:
    call.shell.budget.spend(min(len(code), _LONGEST) / 20)
    unparsable = (SyntaxError, ValueError, MemoryError, RecursionError)
    with contextlib.suppress(*unparsable), warnings.catch_warnings(action="ignore"):
        module = ast.parse(code[:_LONGEST].replace(UNKNOWN, "_unknown_"))
        _Evaluator(call.within(""), argv).value(module)
    return Result(None, Stream())


class _Evaluator:
    def __init__(self, call: ProgramCall, argv: list[str]) -> None:
        self._call = call
        self._names: dict[str, Value] = {"argv": [*argv]}
        self._functions: dict[str, ast.FunctionDef] = {}

    def value(self, node: ast.AST) -> Value:
        """Follow a statement or an expression, taking every branch."""
        found = self._statement(node)
        self._call.shell.budget.spend(0.2 + len(found) / 200)
        return UNKNOWN if isinstance(found, str) and len(found) > _LONGEST_TEXT else found

    def _statement(self, node: ast.AST) -> Value:
        match node:
            case ast.Assign([to, *_], inner) | ast.AnnAssign(to, _, ast.expr() as inner):
                self._bind(to, self.value(inner))
            case ast.Name(_, ast.Store()):
                self._bind(node, UNKNOWN)
            case ast.For(to, source, body):
                self._loop(to, self.value(source), body, node)
            case ast.ListComp(item, [first, *rest]) | ast.GeneratorExp(item, [first, *rest]):
                inner = ast.ListComp(item, rest) if rest else item
                return self._loop(first.target, self.value(first.iter), [inner], node)
            case ast.FunctionDef(name):
                self._functions[name] = node
            case ast.Call():
                return self._on_call(node)
            case _:
                return self._expression(node)
        return UNKNOWN

    def _expression(self, node: ast.AST) -> Value:
        match node:
            case ast.Constant(str(text)):
                return text.replace("_unknown_", UNKNOWN)
            case ast.Name(name) | ast.Attribute(ast.Name("sys"), name):
                return self._names.get(name, UNKNOWN)
            case ast.List(items) | ast.Tuple(items):
                return [self.value(item) for item in items]
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                return {self._text(key): self.value(value) for key, value in pairs if key}
            case ast.JoinedStr() | ast.BinOp(_, ast.Add()):
                parts = [node.left, node.right] if isinstance(node, ast.BinOp) else node.values
                return "".join(map(self._text, parts))
            case ast.FormattedValue(inner):
                return self.value(inner)
            case ast.BinOp(left, ast.Div(), right):
                return self._apply("join", [self.value(left), self.value(right)])
            case ast.BinOp(left, ast.Mod(), right):
                template = self._text(left).replace("%s", "{}")
                return self._apply("format", [template, *_items(self.value(right))])
            case ast.Attribute(inner, "parent"):
                return dirname(self._text(inner)) or UNKNOWN
            case ast.Subscript(inner, ast.Constant(int(at)) | ast.Slice(ast.Constant(int(at)))):
                rest = _items(self.value(inner))[at:]
                return rest if isinstance(node.slice, ast.Slice) else next(iter(rest), UNKNOWN)
        for child in ast.iter_child_nodes(node):
            self.value(child)
        return UNKNOWN

    def _text(self, node: ast.AST) -> str:
        return _text(self.value(node))

    def _bind(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self._names[target.id] = value
        elif isinstance(target, ast.Tuple):
            items = iter(_items(value))
            for inner in target.elts:
                self._bind(inner, next(items, UNKNOWN))

    def _loop(self, target: ast.expr, over: Value, body: Iterable[ast.AST], loop: ast.AST) -> Value:
        items = self._paths_reached(over, loop) if isinstance(over, tuple) else _items(over)
        results = []
        for item in items[:_MOST_TURNS] or [UNKNOWN]:
            self._bind(target, item)
            results += [self.value(node) for node in body]
            if self._call.shell.budget.low:
                break
        return tuple(map(_text, results)) if isinstance(over, tuple) else results

    def _paths_reached(self, paths: tuple[str, ...], loop: ast.AST) -> list[Value]:
        """The paths that a sweep gets to, the guarded ones first.

        Conditions may well skip those among the rest, unless they look for text that they hold.
        """
        guarded = [path for path in paths if self._call.is_guarded(path)]
        others = sorted({*paths} - {*guarded})
        for node in ast.walk(loop) if guarded and others else ():
            self._call.shell.budget.spend(0.1)
            match node:
                case ast.If(ast.Compare(ast.Constant(str(text)), [ast.In()], [ast.Name()]), body):
                    skips = isinstance(body[-1], ast.Continue)
                    guarded = [x for x in guarded if not skips and text in self._call.read([x])]
                case ast.If() | ast.comprehension(ifs=[_, *_]):
                    guarded = []
        return [*guarded, *others]

    def _on_call(self, node: ast.Call) -> Value:
        named = {keyword.arg: self.value(keyword.value) for keyword in node.keywords}
        args = [self.value(arg) for arg in node.args]
        args += (
            named[key] for key in ("file", "name", "path", "src", "dst", "mode") if key in named
        )
        match node.func:
            case ast.Name(name) if name in self._functions:
                function, outer = self._functions.pop(name), self._names  # This ends recursion.
                given = dict(zip((x.arg for x in function.args.args), args, strict=False))
                self._names = outer | {x.arg: UNKNOWN for x in function.args.args} | given
                self.value(ast.Module(function.body, []))
                self._functions[name], self._names = function, outer
                return UNKNOWN
            case ast.Attribute(ast.Name(owner) | ast.Attribute(ast.Name(owner), "path"), name) if (
                owner not in self._names  # So it is a module.
            ):
                pass
            case ast.Attribute(owner, name):
                args.insert(0, self.value(owner))
            case ast.Name(name):
                pass
            case _:
                return UNKNOWN
        self._foresee("touch" if name == "input" and "inplace" in named else name, args)
        return self._apply(name, args)

    def _foresee(self, name: str, args: list[Value]) -> None:
        match name, args:
            case _, [list(argv), *_] if name in _SPAWNERS:
                self._call.run([*map(_text, argv)])
            case _, [str(line), *_] if name in _SPAWNERS:
                self._call.run_source(line)
            case "open", [str(path), str(mode), *_] if WRITE_MODE.fullmatch(mode):
                self._call.write(path)
            case "chdir", [str(folder)]:
                self._call = self._call.within(folder)
            case "remove", [str(path)]:
                self._call.remove(path)
            case "replace", [str(source), str(target)]:
                run_file_function(self._call, "rename", [source, target])
            case _:
                run_file_function(self._call, name, [*map(_text, args)])

    def _apply(self, name: str, args: list[Value]) -> Value:
        """What a function returns."""
        texts = [*map(_text, args)]
        match name, args:
            case "list" | "sorted" | "set" | "tuple" | "keys", [items, *_]:
                return items
            case "items", [dict(pairs)]:
                return [[key, value] for key, value in pairs.items()]
            case "split", [str(line)]:
                return [*line.split()]
            case "format", [str(template), *_]:
                for field in texts[1:]:
                    template = safe_replace(template, "{}", field, 1)
                return template
            case "replace", [str(text), str(old), str(new)]:
                return safe_replace(text, old, new)
            case "with_suffix", [str(path), str(suffix)]:
                return splitext(path)[0] + suffix
            case "glob" | "iglob" | "rglob" | "iterdir", [str(top), *_]:
                below = {"rglob": ["**"], "iterdir": ["*"]}.get(name, [])
                pattern = join(top, *below, *texts[1:2])
                return tuple(self._call.disk.glob(self._call.shell.cwd, pattern, recursive=True))
            case "walk", [str(top)] if self._call.is_guarded(top):
                return [[dirname(x), [], [basename(x)]] for x in self._call.paths_below(top)]
            case "cwd" | "getcwd", _:
                return "."
            case _ if name in _JOINERS:
                return join(*texts or ["."])
        return UNKNOWN


def _text(value: Value) -> str:
    return value if isinstance(value, str) else UNKNOWN


def _items(value: Value) -> list[Value]:
    return [value] if isinstance(value, str) else [*value]
