"""The gates that Deno, Ruby, PHP, .NET and CMake projects get."""

import json

import pytest

from rapid_core.setup.stacks import detect_stacks
from rapid_core.workspace.globs import matcher
from tests.setup.test_detect import covers, gates, project_files

CMAKE = {"CMakeLists.txt": "project(shop)\nenable_testing()\n", "src/cart.c": ""}
GEM = {"Gemfile": "", "lib/cart.rb": ""}
SOLUTION = {"Shop.sln": "", "src/Shop/Shop.csproj": "", "test/T/T.csproj": "Microsoft.NET.Test.Sdk"}
SUITES = """<phpunit cacheDirectory=".phpunit.cache"><testsuites><testsuite name="all">
<directory>./tests/</directory><exclude>tests/Live</exclude></testsuite></testsuites>
<source><directory suffix=".php">src</directory></source></phpunit>"""


def composer(packages, *settings, **texts):
    manifest = json.dumps({"require-dev": packages})
    return {"composer.json": manifest, "src/Cart.php": "", **dict.fromkeys(settings, ""), **texts}


def commands(files, installed=()):
    return {name: gate.command for name, gate in gates(files, installed).items()}


@pytest.mark.parametrize(
    ("files", "languages"),
    [
        ({"deno.jsonc": "// A comment\n{}", "main.ts": ""}, ["Deno"]),
        ({"deno.json": "{}", "package.json": "{}", "a.ts": ""}, ["Node"]),
        (GEM, ["Ruby"]),
        ({"Gemfile": 'gem "jekyll"', "index.md": ""}, []),
        (composer({}), ["PHP"]),
        ({"composer.json": "[", "a.php": ""}, ["PHP"]),
        (SOLUTION, [".NET"]),
        ({"samples/a/A.csproj": ""}, []),
        (CMAKE, ["CMake"]),
        ({"CMakeLists.txt": "add_library(part part.c)"}, []),
        (CMAKE | {"pyproject.toml": 'requires = ["scikit-build-core"]'}, ["Python"]),
    ],
)
def test_the_language(files, languages):
    assert [stack.language for stack in detect_stacks(project_files(files))] == languages


def test_gates_of_two_languages_have_names_that_rapid_toml_accepts():
    assert set(gates(SOLUTION | CMAKE)) == {
        f"{language}-{kind}" for language in ("dotnet", "cmake") for kind in ("build", "tests")
    }


def test_denos_gates_download_nothing_and_leave_the_lock_file_alone():
    files = {"deno.json": '{"fmt": {}}', "main.ts": "", "src/a.tsx": "", "src/a_test.ts": ""}
    assert commands(files) == {
        "lint": "deno lint",
        "types": "deno bench --cached-only --no-lock --no-run '*.ts' 'src/**/*.ts' 'src/**/*.tsx'",
        "format": "deno fmt --check",
        "tests": "deno test --ignore=.claude --cached-only --no-lock",
    }
    assert (
        commands(files | {"deno.lock": ""})["tests"]
        == "deno test --ignore=.claude --cached-only --frozen"
    )


def test_a_deno_package_is_checked_from_its_exports_and_linted_where_it_says():
    settings = {
        "exports": {".": "./mod.ts"},
        "lint": {"include": ["src/"], "rules": {"include": ["a"]}},
    }
    found = gates({"deno.json": json.dumps(settings), "mod.ts": "", "src/a.ts": ""})
    assert found["types"].command.endswith("--no-run ./mod.ts")
    assert found["lint"].partial.match == ["src/**/*.{ts,tsx,mts,js,jsx,mjs}"]


@pytest.mark.parametrize(
    ("files", "installed", "command"),
    [
        ({"Gemfile": 'gem "rubocop-rails"', ".rubocop.yml": ""}, (), "bundle exec rubocop"),
        ({"a.gemspec": 's.add_development_dependency "standard"'}, (), "bundle exec standardrb"),
        ({".rubocop.yml": ""}, ("rubocop",), "rubocop"),
        ({".rubocop.yml": ""}, (), None),
        (
            {"Gemfile": 'group :a, optional: true do\n  gem "rubocop"\nend', ".rubocop.yml": ""},
            (),
            None,
        ),
    ],
)
def test_rubys_linter_is_one_that_the_project_has(files, installed, command):
    found = commands(GEM | files, installed)
    assert found.get("lint") == (command and f"{command} --format clang")
    assert ("syntax" in found) == (command is None)


def test_minitest_loads_what_the_rakefile_names():
    rakefile = 't.libs << "support"\nt.test_files = FileList["test/**/spec_*.rb", "test/boot.rb"]'
    tests = gates(GEM | {"Rakefile": rakefile, "test/spec_a.rb": "", "support/a.rb": ""})["tests"]
    assert tests.command.startswith("bundle exec ruby -Ilib -Itest -Isupport -e ")
    assert tests.command.endswith(" 'test/**/spec_*.rb' test/boot.rb")
    assert tests.test_files.match == ["test/**/spec_*.rb", "test/boot.rb"]


def test_a_gem_with_an_extension_is_tested_by_rake():
    files = GEM | {"test/a_test.rb": "", "ext/a/extconf.rb": ""}
    assert commands(files)["tests"] == "bundle exec rake test"


def test_rails_leaves_out_its_system_tests():
    tests = gates(GEM | {"bin/rails": "", "test/models/a_test.rb": ""})["tests"]
    assert tests.test_files.command == "ruby bin/rails test {paths}"
    assert not matcher(tuple(tests.test_files.match))("test/system/a_test.rb")


def test_rspec_runs_no_file_that_its_pattern_may_leave_out():
    files = GEM | {"spec/a_spec.rb": ""}
    assert gates(files | {".rspec": ""})["tests"].test_files.match == ["spec/**/*_spec.rb"]
    assert gates(files | {".rspec": "--exclude-pattern spec/live/**"})["tests"].test_files is None


@pytest.mark.parametrize(
    ("package", "settings", "name", "command"),
    [
        ("larastan/larastan", "phpstan.neon", "types", "phpstan analyse --no-progress"),
        ("vimeo/psalm", "psalm.xml", "types", "psalm --no-progress --output-format=checkstyle"),
        ("friendsofphp/php-cs-fixer", ".php-cs-fixer.php", "format", "php-cs-fixer fix --dry-run"),
        ("laravel/pint", "artisan", "format", "pint --test"),
        ("pestphp/pest", "phpunit.xml", "tests", "pest --no-coverage"),
    ],
)
def test_a_php_tool_needs_its_package_and_its_settings(package, settings, name, command):
    assert commands(composer({package: "*"}, settings))[name].startswith(f"vendor/bin/{command}")
    assert (
        list(commands(composer({package: "*"})))
        == list(commands(composer({}, settings)))
        == ["syntax"]
    )


def test_phpcs_checks_an_edit_only_where_its_ruleset_does():
    files = composer({"squizlabs/php_codesniffer": "*"}, "tests/A.php")
    lint = gates(files | {"phpcs.xml.dist": "<file>src</file>"})["lint"]
    assert covers(lint, "src/Cart.php")
    assert not covers(lint, "tests/A.php")


@pytest.mark.parametrize("version", ["^9.6", "^9.6 || ^11.5", "*", "^11.5 || ^12"])
def test_only_a_phpunit_that_takes_several_files_is_given_some(version):
    files = composer({"phpunit/phpunit": version}) | {"phpunit.xml": SUITES}
    suite = gates(files)["tests"].test_files
    expected = ["tests/**/*Test.php", "!tests/Live"] if version.startswith("^11") else None
    assert (suite and suite.match) == expected
    assert detect_stacks(project_files(files))[0].outputs == ["/.phpunit.cache/"]


def test_dotnet_never_restores_and_its_tests_cannot_pass_unbuilt():
    assert commands(SOLUTION) == {
        "build": "dotnet build --no-restore -clp:ErrorsOnly Shop.sln",
        "tests": "dotnet test /t:Build -clp:ErrorsOnly --logger trx --results-directory {report} "
        "--no-restore Shop.sln",
    }


def test_the_newer_test_platform_gets_its_own_options():
    files = SOLUTION | {"global.json": '{"test": {"runner": "Microsoft.Testing.Platform"}}'}
    assert commands(files)["tests"] == "dotnet test --no-restore --solution Shop.sln"


def test_cmakes_tests_build_first_and_nothing_is_downloaded():
    files = CMAKE | {"cmake/deps.cmake": "FetchContent_MakeAvailable(gtest)"}
    found = commands(files, ["make"])
    assert found["tests"].startswith(f"{found['build']} --test-command ctest ")
    assert found["build"].endswith("-DFETCHCONTENT_FULLY_DISCONNECTED=ON")


def test_clangs_tools_need_their_settings_and_skip_others_code():
    installed = ["clang-format", "clang-tidy", "run-clang-tidy"]
    assert list(gates(CMAKE, installed)) == ["build", "tests"]
    files = CMAKE | {".clang-format": "", ".clang-tidy": "", "lib/third_party/z.h": ""}
    assert list(gates(files)) == ["build", "tests"]
    found = gates(files, installed)
    assert found["format"].command.endswith(" sh '*.c' '*.h' ':!lib/third_party/'")
    assert found["lint"].is_strict


def in_ci(*lines):
    steps = "".join(f"      - run: {line}\n" for line in lines)
    workflow = f"on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"
    return {".github/workflows/ci.yml": workflow}


@pytest.mark.parametrize(
    ("files", "step", "name", "command"),
    [
        ({"deno.json": "{}"}, "deno lint --fix", "lint", "deno lint"),
        (
            {"deno.json": '{"tasks": {"t": "deno test -A --coverage=cov --fail-fast"}}'},
            "deno task t",
            "tests",
            "deno test --ignore=.claude --cached-only --no-lock -A",
        ),
        (
            {"deno.jsonc": '{"exclude": ["old"], /* slow */ "test": {"exclude": ["live"]},}'},
            "deno test",
            "tests",
            "deno test --ignore=old,live,.claude --cached-only --no-lock",
        ),
        (
            {"deno.json": '{"exclude": ["old"]}'},
            "deno test --ignore=a,b",
            "tests",
            "deno test --ignore=a,b,.claude --cached-only --no-lock",
        ),
        (
            {"deno.json": '{"exclude": ["old", "!old/kept"]}'},
            "deno test",
            "tests",
            "deno test --cached-only --no-lock",
        ),
        (
            composer({"phpunit/phpunit": "*"}),
            "composer exec phpunit -- --exclude-group live",
            "tests",
            "vendor/bin/phpunit --exclude-group live --no-coverage --do-not-cache-result "
            "--log-junit={report}",
        ),
        (GEM, "bin/rubocop -A -f github", "lint", "bundle exec rubocop --format clang"),
        (GEM, "bin/rails db:test:prepare test test:system", "tests", "ruby bin/rails test"),
        (
            composer({"laravel/pint": "*"}),
            "vendor/bin/pint",
            "format",
            "vendor/bin/pint --test --format=checkstyle",
        ),
        (
            composer({"phpunit/phpunit": "*"}),
            "php artisan test --parallel --coverage",
            "tests",
            "vendor/bin/phpunit --no-coverage --do-not-cache-result --log-junit={report}",
        ),
        (
            SOLUTION,
            "dotnet format -v diag",
            "format",
            "dotnet format --verify-no-changes --no-restore",
        ),
        (
            SOLUTION,
            "dotnet test -c Release --no-build --collect:Coverage --logger html",
            "tests",
            "dotnet test /t:Build -clp:ErrorsOnly --logger trx --results-directory {report} "
            "-c Release --no-restore",
        ),
    ],
)
def test_a_step_of_the_ci_keeps_its_flags_and_only_reads(files, step, name, command):
    assert commands(files | in_ci(step))[name] == command


def test_cmake_takes_the_options_that_the_builds_of_the_ci_share():
    builds = in_ci(
        "cmake -B a -DUTILS=ON -DSHARED=ON -DSHOP_SANITIZE=ON -DSHOP_TESTS=OFF",
        "cmake -B b -DUTILS=On -DSHARED=OFF -DSHOP_SANITIZE=ON -DSHOP_WERROR=ON",
    )
    options = commands(CMAKE | builds)["build"].partition("COMMANDS=ON ")[2]
    assert options == "-DUTILS=ON -DSHOP_WERROR=ON"


def test_rspec_leaves_out_what_its_rake_task_does():
    task = "RSpec::Core::RakeTask.new(:spec) do |t|\n  t.pattern = 'spec/unit/**/*_spec.rb'\nend"
    files = GEM | {".rspec": "", "Rakefile": task, "spec/unit/a_spec.rb": ""}
    assert "--pattern" not in commands(files)["tests"]
    slow = commands(files | {"spec/perf/a_spec.rb": ""})["tests"]
    assert "--pattern 'spec/unit/**/*_spec.rb'" in slow
