"""Ruby gems and applications, Rails among them.

Rake stops at its first failing task, and may generate files on the way. So the gates run the tools
that the Rakefile names, and not Rake.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from rapid_core.setup.automation import project_steps
from rapid_core.setup.choice import choose_gates
from rapid_core.setup.project_files import ProjectFiles
from rapid_core.setup.proposal import ABOUT_TESTS, Proposal, Stack
from rapid_core.setup.suite_files import SuiteFiles
from rapid_core.setup.tool import Tool, globs_below
from rapid_core.workspace.globs import matcher

_SOURCES = ("**/*.{rb,rake,gemspec,ru}", "**/{Gemfile,Rakefile}")
_GEMS = ("Gemfile", "gems.rb", "*.gemspec")
_OPTIONAL_GROUP = re.compile(r"(?ms)^group [^\n]*optional(?::| =>) true.*?^end")
_RAKE_TESTS, _RAKE_LINT = {"test", "spec"}, {"rubocop", "standard", "lint"}
_LOAD_TESTS = "{}.each {{ |f| require File.expand_path(f) }}"
# Only a file's first error is printed: the rest are the parser's failure to recover from it.
_CHECK_SYNTAX = (
    "exit {}.map {{ |f| begin; RubyVM::InstructionSequence.compile_file(f); "
    "rescue SyntaxError => e; puts e.message.split($/ + f).first; end }}.all?"
)
# The arguments are taken away, since a test framework would read them as its own.
_NAMED, _GLOBBED = "ARGV.slice!(0..-1)", "Dir[*ARGV.slice!(0..-1)].sort"
_HALF_WRITTEN = (
    *("Layout/*", "Lint/Unused*", "Lint/UselessAssignment", "Lint/Empty*", "Style/StringLiterals"),
    *("Style/TrailingComma*", "Bundler/OrderedGems"),
)


def detect(files: ProjectFiles) -> Stack | None:
    # A Gemfile alone is often there only for Jekyll, Fastlane or CocoaPods.
    own = files.matching("lib/*.rb", "app/*.rb", "spec/*.rb", "test/*.rb", "config.ru")
    if not own or not any("../" not in path for path in files.nearby(*_GEMS, "Rakefile")):
        return None
    gates = choose_gates(files, TOOLS, _implied(files))
    if not any(gate.runs_on_edit and gate.enabled for gate in gates):
        gates.insert(0, _syntax(files))
    if not any(gate.is_suite for gate in gates):
        gates += _minitest(files)
    manager = "Bundler" if files.nearby("Gemfile", "gems.rb") else ""
    gates = [_with_rake_steps(gate, files) for gate in gates]
    return Stack("Ruby", manager, "Install Ruby, and run `bundle install`", gates)


def _implied(files: ProjectFiles) -> list[list[str]]:
    commands = []
    is_apart = "rubocop" not in files.text(*_GEMS) and files.is_installed("rubocop")
    if _has_gem(files, "standard") and (files.nearby(".standard.yml") or not _has_cops(files)):
        commands.append(["standardrb"])
    elif _has_cops(files) and (_has_gem(files, "rubocop") or is_apart):
        commands.append(["rubocop"])
    if "sorbet/config" in files:
        commands.append(["srb", "tc"])
    if files.matching("spec/*_spec.rb") and (".rspec" in files or _has_gem(files, "rspec")):
        commands.append(["rspec", *_rake_pattern(files)])
    elif "bin/rails" in files and files.matching("test/*_test.rb"):
        commands.append(["rails", "test"])
    return commands


def _rake_pattern(files: ProjectFiles) -> list[str]:
    """The option that leaves out what `rake spec` does, such as benchmarks."""
    tasks = files.text("Rakefile", "tasks/*.rake", "rakelib/*.rake")
    task = r"""RakeTask\.new(?:\(:spec\))? do.*\n\s*\w+\.pattern = ["']([\w/*{},.-]+)["']"""
    found = re.search(task, tasks)
    runs_all = not found or all(map(matcher((found[1],)), files.matching("spec/*_spec.rb")))
    return ["--pattern", found[1]] if found and not runs_all else []


def _has_cops(files: ProjectFiles) -> bool:
    return bool(files.nearby(".rubocop.yml"))


def _has_gem(files: ProjectFiles, name: str) -> bool:
    """Whether `bundle install` brings this gem, or a plugin that depends on it."""
    listed = _OPTIONAL_GROUP.sub("", files.text(*_GEMS))
    return bool(re.search(rf"""(?:gem|dependency)\W+["']{name}(?:rb|-[\w-]+)?["']""", listed))


def _launcher(files: ProjectFiles) -> list[str]:
    return ["bundle", "exec"] if files.nearby("Gemfile", "gems.rb") else []


def _bundled(gate: Proposal, files: ProjectFiles) -> Proposal:
    program = gate.command[0]
    is_apart = program == "rubocop" and not _has_gem(files, program) and files.is_installed(program)
    launcher = [] if is_apart else _launcher(files)
    partial = gate.partial_command and [*launcher, *gate.partial_command]
    return replace(gate, command=[*launcher, *gate.command], partial_command=partial)


def _syntax(files: ProjectFiles) -> Proposal:
    """`ruby -c` checks only the first file that it is given."""
    folders = {path.partition("/")[0] for path in files.matching("[!.]*/*.rb")} - {"vendor"}
    globs = ["*.rb", *(f"{name}/**/*.rb" for name in sorted(folders) if name.isidentifier())]
    return Proposal(
        "syntax",
        "Ruby's own parser, as with `ruby -c`, on each edited file.",
        ["ruby", "-W0", "-e", _CHECK_SYNTAX.format(_GLOBBED), *globs],
        match=globs,
        partial_command=["ruby", "-W0", "-e", _CHECK_SYNTAX.format(_NAMED), "{paths}"],
    )


def _minitest(files: ProjectFiles) -> list[Proposal]:
    """The files of the Rakefile's test task, loaded as it loads them. Also for test-unit."""
    rakefile = files.text("Rakefile")
    settings = " ".join(re.findall(r"\.(?:pattern|test_files|test_globs)\b(.*)", rakefile))
    named = re.findall(r"""["'](?:\./)?(\w[\w/*{},.-]*\.rb)["']""", settings)
    usual = ("test/**/*_test.rb", "test/**/test_*.rb", "test/**/spec_*.rb", "spec/**/*_spec.rb")
    globs = [
        re.sub(r"\*\*(?!/)", "*", glob)
        for glob in dict.fromkeys(named or usual)
        if ".." not in glob and (named or files.matching(glob.replace("**/", "*")))
    ]
    if not globs:
        return []
    if files.matching("ext/*extconf.rb"):  # Only Rake knows how to compile it first.
        return [Proposal("tests", ABOUT_TESTS, [*_launcher(files), "rake", "test"], is_suite=True)]
    added = re.findall(r"\w[\w/.-]*", " ".join(re.findall(r"\.libs\b(.*)", rakefile)))
    folders = ["lib", *(glob.partition("/")[0] for glob in globs), *added]
    ruby = [
        *_launcher(files),
        "ruby",
        *(f"-I{f}" for f in dict.fromkeys(folders) if files.exists(f)),
    ]
    if "Minitest::TestTask" in rakefile:
        ruby.append("-rminitest/autorun")
    suite = SuiteFiles(globs, [*ruby, "-e", _LOAD_TESTS.format(_NAMED), "{paths}"])
    about = f"{ABOUT_TESTS} They are loaded as `rake test` does, without its other tasks."
    command = [*ruby, "-e", _LOAD_TESTS.format(_GLOBBED), *globs]
    return [Proposal("tests", about, command, is_suite=True, suite_files=suite)]


def _with_rake_steps(gate: Proposal, files: ProjectFiles) -> Proposal:
    """The gate, standing also for the CI's Rake commands that run nothing but such tools."""
    declared = re.findall(r"(?m)^\s*task\W+(\w+)['\"]?(?::| *=>) (.*)", files.text("Rakefile"))
    needs = {task: re.findall(r"\w[\w:]+", others) for task, others in declared}
    own = _RAKE_TESTS if gate.is_suite else _RAKE_LINT if gate.name == "lint" else set()

    def is_covered(words: Sequence[str]) -> bool:
        tasks = {each for task in words or ["default"] for each in needs.get(task, [task])}
        return bool(tasks & own) and tasks <= (_RAKE_TESTS | _RAKE_LINT) - set(needs)

    rakes = (step for step in project_steps(files) if step.words[:1] == ("rake",))
    steps = [step for step in rakes if step.folder == "." and is_covered(step.words[1:])]
    return replace(gate, steps=(*gate.steps, *steps))


def _sorbet(gate: Proposal, files: ProjectFiles) -> Proposal:
    return replace(_bundled(gate, files), on_edit=False, background=True)


def _rspec(gate: Proposal, files: ProjectFiles) -> Proposal:
    named = _RSPEC.find_targets(gate.command, files)
    options = [word for index, word in enumerate(gate.command) if index not in named]
    match = globs_below(list(named.values()) or ["spec"], ["**/*_spec.rb"], files)
    # A file that is named runs even if a pattern leaves it out.
    chooses = re.search(r"pattern|default-path| -P", " ".join([files.read(".rspec"), *options]))
    suite = None if chooses else SuiteFiles(match, [*_launcher(files), *options, "{paths}"])
    return replace(_bundled(gate, files), suite_files=suite)


def _rails(gate: Proposal, files: ProjectFiles) -> Proposal:
    command = ["ruby", "bin/rails", *gate.command[1:]]
    match = ["test/**/*_test.rb", "!test/{system,dummy,fixtures}/**"]
    suite = None if gate.command[2:] else SuiteFiles(match, [*command, "{paths}"])
    # Spring would leave a server running, with the code as it was.
    return replace(
        gate, command=command, suite_files=suite, env={**gate.env, "DISABLE_SPRING": "1"}
    )


def _linter(name: str, settings: str) -> Tool:
    return Tool(
        name,
        "lint",
        drop=r"-[aAxFP]|--(?:(?:safe-)?auto-?correct(?:-all)?|fix[\w-]*|fail-fast|parallel|server)",
        drop_options=r"-[fo]|--format|--out",
        refuse=r"--(?:auto-gen-config|(?:re)?generate-todo|init|lsp)|-V",
        add=("--format", "clang"),
        takes_value=r"-[cr]|--only|--except",
        match=_SOURCES,
        full=(settings,),
        narrow=("--force-exclusion",),
        fatal_exits=(2,),
        defer=_HALF_WRITTEN,
        adjust=_bundled,
    )


_RSPEC = Tool(
    "rspec",
    "tests",
    drop=r"--(?:(?:no-)?fail-fast|only-failures|next-failure|profile)|-[np]",
    drop_options=r"-[fo]|--format|--out",
    refuse=r"--(?:init|bisect|dry-run)",
    add=("--no-fail-fast", "--format", "progress"),
    takes_value=r"-[IrtPO]|--tag",
    adjust=_rspec,
)
TOOLS = (
    _linter("rubocop", "**/.rubocop*.yml"),
    _linter("standardrb", ".standard*.yml"),
    Tool(
        "srb tc",
        "types",
        pattern=r"srb (?:tc|typecheck)",
        drop=r"-a|--autocorrect",
        refuse=r"--lsp",
        match=("**/*.{rb,rbi}",),
        full=("sorbet/config",),
        defer=("5002", "7003"),  # A constant, and a method, that is not there yet.
        adjust=_sorbet,
    ),
    _RSPEC,
    Tool(
        "rails test",
        "tests",
        pattern=r"rails (?:db:\S+ )*test",
        drop=r"db:\S+|test:system|-f|--fail-fast",
        adjust=_rails,
    ),
)
