"""`rapid init` and a bad edit in small Go, Rust and Java projects, each with an old failure."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

from tests.e2e import tools
from tests.e2e.first_minutes import Agent, only, use

DEBIAN_MAVEN = Path("/usr/share/maven-repo")
JAVA = {
    "src/main/java/shop/Prices.java": """\
package shop;

public class Prices {
    public static int total(int a, int b) {
        return a + b;
    }
}
""",
    "src/test/java/shop/PricesTest.java": """\
package shop;

import static org.junit.Assert.assertEquals;

public class PricesTest {
    @org.junit.Test public void old() { assertEquals(1, 2); }

    @org.junit.Test public void adds() {
        assertEquals(3, Prices.total(1, 2));
    }
}
""",
}
POM = """\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
  <properties><maven.compiler.release>17</maven.compiler.release></properties>
  <dependencies>
    <dependency>
      <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
    </dependency>
  </dependencies>
  <build><plugins>{plugins}</plugins></build>
</project>
"""


def test_go(project):
    use(project, tools.conda("go") / "bin")
    project.env |= {"CGO_ENABLED": "0", "GOCACHE": str(tools.TOOLS / "go-cache")}
    noisy = "".join(f'func Old{n}() {{ fmt.Printf("%d", "{n}") }}\n' for n in range(200))
    project.write_all(
        {
            "go.mod": "module shop\n\ngo 1.22\n",
            "old/old.go": f'package old\n\nimport "fmt"\n\n{noisy}',
            "prices/prices.go": "package prices\n\nfunc Total(a, b int) int {\n\treturn a + b\n}\n",
            "prices/prices_test.go": (
                'package prices\n\nimport "testing"\n\n'
                'func TestOld(t *testing.T) { t.Fatal("old") }\n\n'
                "func TestAdds(t *testing.T) {\n"
                '\tif Total(1, 2) != 3 {\n\t\tt.Fatal("wrong total")\n\t}\n}\n'
            ),
        }
    )
    agent = Agent(project)
    assert agent.gates["vet"]["known"] == 200
    found = agent.edit("old/old.go", "func Old7(", 'func New() { fmt.Printf("%s", 1) }\nfunc Old7(')
    only(found, "old/old.go", 12, "wrong type int")
    project.git("restore", ".")
    assert agent.edit("prices/prices.go", "a + b", "a + c") == []
    only(agent.stop(), "prices/prices.go", 4, "undefined: c")  # Once, though two gates find it.
    only(agent.edit("prices/prices.go", "a + c", "a == b"), "prices/prices.go", 4, "cannot use")
    assert agent.edit("prices/prices.go", "a == b", "a - b") == []
    only(agent.stop(), "prices/prices_test.go", 9, "TestAdds")


def test_gofmt_fails_its_gate_though_it_exits_with_0(project):
    use(project, tools.conda("go") / "bin")
    project.env |= {"CGO_ENABLED": "0", "GOCACHE": str(tools.TOOLS / "go-cache")}
    project.write_all(
        {
            "go.mod": "module shop\n\ngo 1.22\n",
            "Makefile": 'lint:\n\ttest -z "$$(gofmt -s -l .)"\n',
            "old.go": "package shop\n\nfunc  Old() {}\n",
            "new.go": "package shop\n\nfunc New() {}\n",
        }
    )
    agent = Agent(project)
    assert agent.gates["format"]["known"] == 1
    assert agent.edit("new.go", "func ", "func  ") == []
    only(agent.stop(), "new.go", 1, "not formatted")


def use_rust(project):
    use(project, Path(shutil.which("cargo") or tools.conda("rust") / "bin/cargo").parent)
    project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))


def test_rust(project):
    use_rust(project)
    noisy = "".join(f"pub fn old{n}() {{ let unused{n} = 1; }}\n" for n in range(200))
    project.write_all(
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
            "src/old.rs": noisy,
            "src/lib.rs": "pub mod old;\n\npub fn total(a: i32, b: i32) -> i32 {\n    a + b\n}\n",
            "tests/prices.rs": (
                "#[test]\nfn old() { panic!() }\n\n"
                "#[test]\nfn adds() {\n    assert_eq!(shop::total(1, 2), 3);\n}\n"
            ),
        }
    )
    agent = Agent(project)
    assert project.read(".gitignore") == "/target/\n"
    assert agent.edit("src/lib.rs", "a + b", "a + b + c") == []
    only(agent.edit("src/lib.rs", "a + b + c", "a == b"), "src/lib.rs", 4, "E0308")
    assert agent.edit("src/lib.rs", "a == b", "a - b") == []
    only(agent.stop(), "tests/prices.rs", 6, "adds")


def test_an_old_clippy_lint_hides_none_in_the_targets_that_depend_on_it(project):
    use_rust(project)
    project.write_all(
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
            "clippy.toml": "",
            "src/lib.rs": "#![deny(warnings)]\npub fn total() -> i32 {\n    return 3;\n}\n",
            "src/main.rs": 'fn main() {\n    println!("{}", shop::total());\n}\n',
        }
    )
    agent = Agent(project)
    assert agent.gates["lint"]["status"] == "known"
    assert agent.edit("src/main.rs", "());\n", "());\n    return;\n") == []
    only(agent.stop(), "src/main.rs", 3, "return")


def debian_java(package, program):
    """Debian's Java libraries stand in for Maven Central, so that these tests run offline."""
    if not shutil.which("apt-get"):
        pytest.skip("needs Debian's offline Maven repository")
    plugins = (
        "libmaven-compiler-plugin-java",
        "libmaven-resources-plugin-java",
        "libsurefire-java",
    )
    wanted = (package, "default-jdk-headless", "junit4", *plugins)
    with FileLock(tools.TOOLS / "apt.lock"):
        if subprocess.run(["dpkg", "--status", *wanted], capture_output=True).returncode:
            assert os.geteuid() == 0, f"Install these, then run the tests again: {wanted}"
            subprocess.run(["apt-get", "update"], check=True)
            subprocess.run(
                ["apt-get", "install", "-y", "--no-install-recommends", *wanted], check=True
            )
    return tools.require(program)


def break_java(agent):
    path = "src/main/java/shop/Prices.java"
    assert agent.edit(path, "a + b", "a + c") == []
    only(agent.edit(path, "a + c", "a == b"), path, 5, "incompatible types")
    assert agent.edit(path, "a == b", "a - b") == []
    only(agent.stop(), "src/test/java/shop/PricesTest.java", 9, "adds")


def test_maven_through_a_wrapper(project, tmp_path):
    maven = debian_java("maven", "mvn")
    assert project.run("cp", "-Rs", DEBIAN_MAVEN, tmp_path / "repository").code == 0
    plugins = "".join(
        f"<plugin><artifactId>{name}</artifactId><version>{newest(name)}</version></plugin>"
        for name in ("maven-compiler-plugin", "maven-resources-plugin", "maven-surefire-plugin")
    )
    wrapper = f'#!/bin/sh\nexec {maven} --offline -Dmaven.repo.local={tmp_path}/repository "$@"\n'
    project.write_all(JAVA | {"pom.xml": POM.format(plugins=plugins), "mvnw": wrapper})
    (project.root / "mvnw").chmod(0o755)
    agent = Agent(project)
    assert agent.gates["tests"]["command"].startswith("./mvnw ")
    break_java(agent)


def test_gradle(project, tmp_path):
    debian_java("gradle", "gradle")
    project.env["GRADLE_USER_HOME"] = str(tmp_path / "gradle")
    build = (
        "apply plugin: 'java'\n"
        "dependencies { testImplementation fileTree('/usr/share/java')"
        ".include('junit4.jar', 'hamcrest.jar') }\n"
    )
    project.write_all(
        JAVA | {"build.gradle": build, "gradle.properties": "org.gradle.daemon=false\n"}
    )
    break_java(Agent(project))


def newest(plugin):
    versions = (DEBIAN_MAVEN / "org/apache/maven/plugins" / plugin).iterdir()
    return max((v.name for v in versions), key=lambda name: list(map(int, name.split("."))))
