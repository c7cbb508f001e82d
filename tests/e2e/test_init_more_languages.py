"""`rapid init` and a bad edit in small Deno, Ruby, PHP, CMake and .NET projects."""

import json
import shutil

from tests.e2e import tools
from tests.e2e.first_minutes import Agent, online, only, use

CMAKE = """\
cmake_minimum_required(VERSION 3.16)
project(shop C)
option(SHOP_BUILD_TESTS "Build the tests" OFF)
add_compile_options(-Wall)
add_library(cart cart.c)
if(SHOP_BUILD_TESTS)
  enable_testing()
  foreach(name old sums)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} cart)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()
"""


def test_deno(project):
    use(project, tools.conda("deno=2.8.0") / "bin")
    project.env["DENO_NO_UPDATE_CHECK"] = "1"
    project.write_all(
        {
            "deno.json": '{ "fmt": { "lineWidth": 80 } }\n',
            "src/old.ts": "export  const old: any = 1;\nexport const typed: string = 1;\n",
            "src/cart.ts": (
                "export function total(a: number, b: number): number {\n  return a + b;\n}\n"
            ),
            "src/cart_test.ts": (
                'import { total } from "./cart.ts";\n\n'
                'Deno.test("old", () => {\n  throw new Error("old");\n});\n\n'
                'Deno.test("adds", () => {\n'
                '  if (total(1, 2) !== 3) throw new Error("wrong total");\n});\n'
            ),
        }
    )
    agent = Agent(project)
    assert {name: gate["known"] for name, gate in agent.gates.items()} == dict.fromkeys(
        ("lint", "types", "format", "tests"), 1
    )
    project.git("worktree", "add", "-q", ".claude/worktrees/other")
    assert agent.check() == []
    path = "src/cart.ts"
    only(agent.edit(path, "a: number", "a: any"), path, 1, "no-explicit-any")
    only(agent.edit(path, "a: any", "a: ("), path, 1, "SyntaxError")
    assert agent.edit(path, "a: (", "a: number") == []
    project.replace(path, "a + b", "a === b")
    assert agent.check("types") == [(path, 2, "TS2322")]
    assert agent.edit(path, "a === b", "a - b") == []
    only(agent.stop(), "src/cart_test.ts", 8, "adds")
    assert agent.tests_in("src/cart_test.ts") == 2


def test_ruby_with_rubocop_and_minitest(project):
    tools.require("rubocop")
    project.write_all(
        {
            "Rakefile": 'Rake::TestTask.new { |t| t.pattern = "test/**/check_*.rb" }\n',
            ".rubocop.yml": "AllCops:\n  DisabledByDefault: true\nLint:\n  Enabled: true\n",
            "lib/old.rb": "def old\n  unused = 1\nend\n",
            "lib/cart.rb": "def total(a, b)\n  a + b\nend\n",
            "test/check_cart.rb": (
                'require "minitest/autorun"\nrequire "cart"\n\nclass CartTest < Minitest::Test\n'
                "  def test_old\n    assert_equal 1, 2\n  end\n\n"
                "  def test_adds\n    assert_equal 3, total(1, 2)\n  end\nend\n"
            ),
        }
    )
    agent = Agent(project)
    assert (agent.gates["lint"]["known"], agent.gates["tests"]["known"]) == (1, 1)
    path = "lib/cart.rb"
    only(agent.edit(path, "a + b", "return a + b if a == a"), path, 2, "IdenticalOperands")
    assert agent.edit(path, "return a + b if a == a", "a - b") == []
    only(agent.stop(), "test/check_cart.rb", 10, "test_adds")
    assert agent.tests_in("test/check_cart.rb") == 2


def test_ruby_with_rspec_and_no_linter(project):
    tools.require("rspec", "ruby-rspec")
    project.write_all(
        {
            "Rakefile": "",
            ".rspec": "--fail-fast\n--format documentation\n",
            "lib/cart.rb": "def total(a, b)\n  a + b\nend\n\nf = -> { 1 }\ng = -> { 2 }\n",
            "spec/cart_spec.rb": (
                'require "cart"\n\nRSpec.describe "cart" do\n  it("is old") { expect(1).to eq 2 }\n'
                '  it("adds") { expect(total(1, 2)).to eq 3 }\nend\n'
            ),
        }
    )
    agent = Agent(project)
    only(agent.edit("lib/cart.rb", "a + b", "a + b)"), "lib/cart.rb", 2, "syntax error")
    assert agent.edit("lib/cart.rb", "a + b)", "a - b") == []
    only(agent.stop(), "spec/cart_spec.rb", 5, "cart adds")


def test_php(project):
    programs = [tools.require("phpunit"), tools.require("phpcs", "php-codesniffer")]
    needs = {"phpunit/phpunit": "^9.6", "squizlabs/php_codesniffer": "^3.7"}
    project.write_all(
        {
            ".gitignore": "/vendor/\n",
            "composer.json": json.dumps({"require-dev": needs}),
            "phpcs.xml": '<ruleset name="shop"><rule ref="PSR12"/><file>src</file></ruleset>',
            "phpunit.xml": (
                '<phpunit bootstrap="src/cart.php"><testsuites><testsuite name="all">'
                "<directory>tests</directory></testsuite></testsuites></phpunit>"
            ),
            "src/old.php": "<?php\n\nconst OLD = TRUE;\n",
            "src/cart.php": "<?php\n\nfunction total($a, $b)\n{\n    return $a + $b;\n}\n",
            "tests/CartTest.php": (
                "<?php\nclass CartTest extends PHPUnit\\Framework\\TestCase {\n"
                "  function testOld() { $this->assertSame(1, 2); }\n"
                "  function testAdds() { $this->assertSame(3, total(1, 2)); }\n}\n"
            ),
        }
    )
    (project.root / "vendor/bin").mkdir(parents=True)
    for program in programs:
        (project.root / "vendor/bin" / program.name).symlink_to(program)
    agent = Agent(project)
    assert (agent.gates["lint"]["known"], agent.gates["tests"]["known"]) == (1, 1)
    path = "src/cart.php"
    assert agent.edit("tests/CartTest.php", "(1, 2); }", "(1, 2);}") == []
    only(agent.edit(path, "$a + $b", "$a + $b ?? NULL"), path, 5, "LowerCaseConstant")
    only(agent.edit(path, "$b ?? NULL", "$b $b"), path, 5, "syntax error")
    assert agent.edit(path, "+ $b $b", "- $b") == []
    only(agent.stop(), "tests/CartTest.php", 4, "testAdds")


def test_cmake(project):
    for program in ("cmake", "make", "clang-format"):
        tools.require(program)
    test = '#include "cart.h"\n#include <assert.h>\n\nint main(void) {{ assert({}); }}\n'
    project.write_all(
        {
            "CMakeLists.txt": CMAKE,
            ".clang-format": "BasedOnStyle: LLVM\n",
            "cart.h": "int  total(int a, int b);\n",
            "cart.c": "int total(int a, int b) {\n  int unused;\n  return a + b;\n}\n",
            "old.c": test.format("total(1, 1) == 7"),
            "sums.c": test.format("total(1, 2) == 3"),
        }
    )
    agent = Agent(project)
    assert (agent.gates["format"]["known"], agent.gates["tests"]["known"]) == (1, 1)
    assert agent.edit("cart.c", "a + b", "a + c") == []
    only(agent.edit("cart.c", "a + c", "a + *b"), "cart.c", 3, "invalid type argument")
    assert agent.edit("cart.c", "a + *b", "a - b") == []
    only(agent.stop(), "sums.c", 4, "sums")
    shutil.rmtree(project.root / ".git")
    assert project.rapid("check", "--gate", "format").code == 1, "With no files it cannot pass."


def test_dotnet_without_packages(project, tmp_path):
    use(project, tools.conda("dotnet-sdk=8") / "lib/dotnet")
    offline = ("CLI_TELEMETRY_OPTOUT", "CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE")
    settings = {f"DOTNET_{name}": "1" for name in (*offline, "SYSTEM_GLOBALIZATION_INVARIANT")}
    project.env |= settings
    target = "<PropertyGroup><TargetFramework>net8.0</TargetFramework></PropertyGroup>"
    project.write_all(
        {
            ".gitignore": "obj/\n",
            "Shop.csproj": f'<Project Sdk="Microsoft.NET.Sdk">{target}</Project>',
            "Cart.cs": "class Cart {\n  int Total(int a, int b) => a + b;\n}\n",
        }
    )
    restore = ("dotnet", "restore", "--source", tmp_path, "-p:NuGetAudit=false")
    online(project, *restore, HOME=project.env["HOME"], **settings)
    agent = Agent(project)
    only(agent.edit("Cart.cs", "a + b", "a == b"), "Cart.cs", 2, "CS0029")
