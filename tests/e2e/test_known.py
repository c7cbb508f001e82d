"""`known` with real tools, many of whose layouts Rapid does not read."""

import json

import pytest

from tests.e2e import tools
from tests.e2e.first_minutes import use
from tests.support.known import (
    PYTEST,
    PYTHON,
    UNITTEST,
    Language,
    wrong_verdicts,
)

PYPI = "pylint flake8 pyright[nodejs] ty pyrefly bandit codespell yamllint"
NPM = """eslint@9 oxlint @biomejs/biome typescript@5 standard jshint markdownlint-cli stylelint@16
vitest@3 jest@30 mocha@11 tape ava@6 jasmine@5"""
PACKAGE = {"package.json": '{"name": "shop"}'}
ESLINT = 'module.exports = [{ rules: { "no-undef": "error" }, files: ["src/*.js"] }];\n'
SCRIPT = Language(
    "src/FILE.js",
    "\nexport function NAME () {\n  BODY\n}\n",
    ("return 1", "return missing", "return other"),
    head="// FILE\n",
    settings=PACKAGE | {"eslint.config.js": ESLINT},
)
DEBUGGED = SCRIPT._replace(bodies=("return 1", "debugger", "return eval('1')"))
COMPILER = {"compilerOptions": {"checkJs": True, "noEmit": True, "types": [], "lib": ["es5"]}}
TYPED = SCRIPT._replace(settings={"tsconfig.json": json.dumps(COMPILER | {"include": ["src"]})})
EQUAL = ("assert.strictEqual(2, 2)", "assert.strictEqual(2, 3)", "assert.strictEqual(2, 4)")
SPEC = Language(
    "test/FILE.test.js",
    '\nit("NAME", () => {\n  BODY\n});\n',
    EQUAL,
    head='const assert = require("assert");\n',
    settings=PACKAGE,
)
NODE = SPEC._replace(head=SPEC.head + 'const { it } = require("node:test");\n')
TAPE = SPEC._replace(
    head='const it = require("tape");\n',
    piece='\nit("NAME", (t) => {\n  BODY;\n  t.end();\n});\n',
    bodies=("t.equal(2, 2)", "t.equal(2, 3)", "t.equal(2, 4)"),
)
AVA = SPEC._replace(
    head='const it = require("ava");\n',
    piece='\nit("NAME", (t) => {\n  BODY;\n});\n',
    bodies=("t.is(2, 2)", "t.is(2, 3)", "t.is(2, 4)"),
)
RISKY = PYTHON._replace(bodies=("return 1", "return eval('1')", "return exec('1')"))
PROSE = Language(
    "docs/FILE.md",
    "\n## NAME\n\nBODY\n",
    ("The NAME is here.", "Teh NAME is here.  \t", "The NAME is hre, <b>abandonned</b>."),
    head="# FILE\n",
    unloadable=None,
)
YAML = Language(
    "src/FILE.yml", "NAME:\n  BODY\n", ("on_sale: true", "on_sale: yes", "on_sale:   true"), "---\n"
)
STYLES = Language(
    "src/FILE.css",
    ".NAME {\n  BODY\n}\n",
    ("color: #fff;", "color: #ff;", "color: #ggg;"),
    settings={".stylelintrc.json": '{"rules": {"color-no-invalid-hex": true}}'},
)
SHELL = Language(
    "src/FILE.sh",
    "\nNAME() {\n  BODY\n}\n",
    ('echo "$1"', "echo $1", 'cd "$1"'),
    head="#!/bin/sh\n",
)
GO = Language(
    "FILE_test.go",
    "\nfunc Test_NAME(t *testing.T) {\n\tBODY\n}\n",
    ('t.Log("fine")', 't.Error("got 2, want 3")', 't.Error("got 2, want 4")'),
    head='package shop\n\nimport "testing"\n',
    settings={"go.mod": "module example.com/shop\n\ngo 1.19\n"},
)
MINITEST = Language(
    "test/FILE_test.rb",
    "\n  def test_NAME\n    BODY\n  end\n",
    ("assert_equal 2, 2", "assert_equal 2, 3", "assert_equal 2, 4"),
    head='require "minitest/autorun"\n\nclass ShopTest < Minitest::Test\n',
    foot="end\n",
)
RSPEC = Language(
    "spec/FILE_spec.rb",
    '\n  it "NAME" do\n    BODY\n  end\n',
    ("expect(2).to eq 2", "expect(2).to eq 3", "expect(2).to eq 4"),
    head='RSpec.describe "shop" do\n',
    foot="end\n",
)
PYPI_TOOLS = {
    "pylint src --disable=C,R": PYTHON,
    "flake8 src --statistics --count": PYTHON,
    "pyright src": PYTHON,
    "ty check src": PYTHON,
    "pyrefly check src": PYTHON._replace(settings={"pyrefly.toml": ""}),
    "bandit -r src": RISKY,
    "codespell docs": PROSE,
    "yamllint --strict src": YAML,
}
NPM_TOOLS = {
    "eslint src": SCRIPT,
    "oxlint -D no-debugger -D no-eval src": DEBUGGED,
    "biome lint --max-diagnostics=none src": DEBUGGED,
    "tsc": TYPED,
    "tsc --pretty": TYPED,
    "standard src/": SCRIPT,
    "jshint src": DEBUGGED._replace(settings={".jshintrc": '{"esversion": 6, "asi": true}'}),
    "markdownlint docs": PROSE,
    "stylelint src/*.css": STYLES,
    "vitest run --globals": SPEC,
    "jest": SPEC,
    "jest --verbose": SPEC,
    "mocha": SPEC,
    "mocha --reporter=dot": SPEC,
    "mocha --reporter=list": SPEC,
    "jasmine test/*.js": SPEC,
    "tape test/*.js": TAPE,
    "ava": AVA,
    "node --test --test-reporter=spec": NODE,
    "node --test --test-reporter=tap": NODE,
}
OWN_TOOLS = {
    "mypy src": PYTHON,
    "mypy --pretty src": PYTHON,
    "ruff check --select F --output-format grouped": PYTHON,
    "ruff check --select F --output-format azure": PYTHON,
    "pytest -v --tb=short": PYTEST,
    "pytest -q --tb=line -p xdist.plugin -n 2": PYTEST,
    "pytest --junitxml={report}": PYTEST,
    "python -m unittest discover -v -s tests": UNITTEST,
}
DEBIAN_TOOLS = {
    "go test ./...": (GO, "go", "golang-go"),
    "go test -v -shuffle=on ./...": (GO, "go", "golang-go"),
    "sh -c 'shellcheck src/*'": (SHELL, "shellcheck", "shellcheck"),
    "rspec --order rand": (RSPEC, "rspec", "ruby-rspec"),
    """ruby -e 'Dir["./test/*.rb"].each { require _1 }'""": (MINITEST, "ruby", "ruby"),
}


def check(project, language, command):
    wrong = wrong_verdicts(project, language, command)
    assert not wrong, json.dumps(wrong, indent=1, ensure_ascii=False)


@pytest.mark.parametrize("command", OWN_TOOLS)
def test_other_layouts_of_pythons_usual_tools(project, command):
    check(project, OWN_TOOLS[command], command)


@pytest.mark.parametrize("command", PYPI_TOOLS)
def test_tools_from_pypi(project, command):
    use(project, tools.pypi(*PYPI.split()) / "bin")
    check(project, PYPI_TOOLS[command], command)


@pytest.mark.parametrize("command", NPM_TOOLS)
def test_tools_from_npm(project, command):
    use(project, tools.require("node").parent)
    (project.root / "node_modules").symlink_to(tools.npm(*NPM.split()) / "node_modules")
    check(project, NPM_TOOLS[command], command)


@pytest.mark.parametrize("command", DEBIAN_TOOLS)
def test_tools_from_debian(project, command):
    language, *program = DEBIAN_TOOLS[command]
    use(project, tools.require(*program).parent)
    check(project, language, command)
