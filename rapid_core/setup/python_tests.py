"""The test runners of Python projects."""

import re
from dataclasses import replace

from rapid_core.setup.automation.documents import as_list
from rapid_core.setup.project_files import ProjectFiles, join, table
from rapid_core.setup.proposal import Proposal
from rapid_core.setup.python_project import MANIFESTS, SETTINGS, interpreter, with_python
from rapid_core.setup.tool import Tool, drop_flags

# Coverage is no finding, and slows the tests.
_PYTEST_FLAGS = (
    r"-[qsvx]+|-r\w+|--(?:verbose|quiet|exitfirst|lf|last-failed|sw|stepwise|pdb|no-cov[\w-]*"
    r"|cov-(?:branch|append)|[\w-]*(?:update|regen|overwrite)[\w-]*|testmon|picked)"
)
_PYTEST_OPTIONS = (
    r"--(?:cov(?:-[\w-]+)?|junit-?xml|maxfail|color|tb|durations[\w-]*|basetemp|html|report-log"
    r"|splits|group|shard[\w-]*|num-shards|inline-snapshot|record-mode|vcr-record)"
)


def _pytest(gate: Proposal, files: ProjectFiles) -> Proposal:
    """It runs every test, so that a known failure cannot hide a new one."""
    command = list(gate.command)
    settings = files.text("pyproject.toml", "setup.cfg", "tox.ini", *SETTINGS["pytest"][:3])
    if re.search(r"""[\s"'](?:-[qsv]*x[qsv]*|--exitfirst|--maxfail)\b""", settings):
        command.append("--maxfail=0")
    if "xdist" not in files.text(*MANIFESTS, "requirements/*"):  # Only the CI installs it.
        command = drop_flags(command, r"-n\w+", "-n|--numprocesses|--dist|--maxprocesses")
    is_packaged = "build-system" in files.toml("pyproject.toml") or "setup.py" in files
    if any(" -m pytest" in " ".join(step.via) for step in gate.steps[:1]):
        command = [interpreter(files), "-m", *command]  # This puts its folder on the path.
    elif not is_packaged and not re.search(r"pythonpath\s*=", settings):
        command += ["-o", "pythonpath=. src" if files.matching("src/*.py") else "pythonpath=."]
    if samples := [word for word in command if _is_sample_with_packages(word, files)]:
        remark = (
            f"Off, because {samples[0]} needs further packages. Install them, and remove `enabled`."
        )
        gate = replace(gate, enabled=False, remark=remark)
    return replace(gate, command=command)


def _is_sample_with_packages(path: str, files: ProjectFiles) -> bool:
    """Whether it is in an example that lists its own, which the project's set-up leaves out."""
    names = join(".", path).split("/")
    folders = ("/".join(names[:end]) for end in range(1, len(names) + 1))
    lists = [f"{f}/{name}" for f in folders for name in ("requirements*", "pyproject.toml")]
    return names[0] in ("example", "examples", "samples") and bool(files.matching(*lists))


def _sphinx_doctest(gate: Proposal, files: ProjectFiles) -> Proposal | None:
    """Without the CI's options: a warning is no failed example, and may only mean "offline"."""
    operands = gate.steps[0].operands("-[bMdjcDAtw]|--(?:builder|jobs|doctree-dir|define|tag)")
    if not operands or join(operands[0], "conf.py") not in files:
        return None
    source = join(".", operands[0])
    command = ["sphinx-build", "-q", "-b", "doctest", source, join(source, "_build/doctest")]
    about = "The examples in the docs, at the end of a turn."
    # It reports no tests, so it cannot stand for the project's suite.
    gate = replace(gate, command=command, about=about, is_suite=False, parallel=False)
    if files.is_installed("sphinx-build") or re.search(r"(?i)\bsphinx", _for_developers(files)):
        return gate
    remark = (
        "Off, because Sphinx is not installed. Install the docs' packages, and remove `enabled`."
    )
    return replace(gate, enabled=False, remark=remark)


def _for_developers(files: ProjectFiles) -> str:
    """The packages that every contributor installs, unlike those for the docs."""
    settings = files.toml("pyproject.toml")
    groups, names = table(settings, "dependency-groups"), ["dev"]
    for name in names:
        included = (table(each).get("include-group") for each in as_list(groups.get(name)))
        names += [str(each) for each in included if each and str(each) not in names]
    extra = table(settings, "project", "optional-dependencies").get("dev")
    return f"{[groups.get(name) for name in names]} {extra} {files.text('*dev*.txt')}"


RUNNERS = (
    Tool(
        "pytest",
        "tests",
        drop=_PYTEST_FLAGS,
        drop_options=_PYTEST_OPTIONS,
        refuse="--(?:co|collect-only|fixtures|codspeed|benchmark-only)",
        add=["-q", "--continue-on-collection-errors", "--junitxml={report}"],
        takes_value="-[ckmnopW]|--deselect|--ignore-glob",
        fatal_exits=[2, 3, 4, 5],
        adjust=_pytest,
    ),
    Tool(
        "python manage.py test",
        "tests",
        pattern=r"python (?:\S+/)?manage\.py test",
        drop="--failfast|--no-?input",
        add=["--noinput"],
        adjust=with_python,
    ),
    Tool("unittest", "tests", drop="-f|--failfast", takes_value="-[stp]", adjust=with_python),
    Tool(
        "django test",
        "tests",
        pattern="django(?:-admin)? test",
        program=["python", "-m", "django"],
        drop="--failfast|--no-?input",
        add=["--noinput"],
        adjust=with_python,
    ),
    Tool("nose2", "tests", drop="-F|--fail-fast|--with-coverage", drop_options="--coverage.*"),
    Tool("behave", "tests", gate="behave", drop="--stop"),
    Tool("doctest", "tests", gate="doctest", drop="-[fv]", adjust=with_python),
    Tool(
        "sphinx-build",
        "tests",
        gate="docs-examples",
        pattern=r"sphinx-build (?:\S+ )*?(?:-[bM] ?|--builder[ =])doctest",
        adjust=_sphinx_doctest,
    ),
    Tool(
        "python runtests.py",
        "tests",
        pattern=r"python (?:\S+/)?(?:run_?tests|tests?)\.py",
        adjust=with_python,
    ),
)
