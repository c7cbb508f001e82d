"""The steps of GitLab CI, CircleCI and their kin, which all keep scripts under a few keys."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rapid_core.setup.automation.documents import as_list, as_text, as_variables, load_yaml
from rapid_core.setup.automation.effects import PUBLISHES
from rapid_core.setup.automation.shell import read_script
from rapid_core.setup.automation.step import MAY_FAIL, TOP, UNKNOWN, Step
from rapid_core.setup.project_files import ProjectFiles, table

PIPELINES = (
    *(".gitlab-ci.yml", ".circleci/config.yml", ".travis.yml", "azure-pipelines.y*ml"),
    *("bitbucket-pipelines.yml", ".buildkite/pipeline.y*ml", ".woodpecker.y*ml", ".drone.yml"),
    ".woodpecker/*.y*ml",
)
_SCRIPTS = ("before_script", "script", "run", "command", "commands", "bash")
_TEMPLATE = re.compile(r"<<\s*[\w.-]+\s*>>|\$\{\{.*?\}\}|\$\(\w+\.[\w.]+\)")
_DEEPEST = 8


def pipeline_steps(files: ProjectFiles) -> Iterator[Step]:
    for path in files.nearby(*PIPELINES):
        document = load_yaml(files.read(path))
        for included in as_list(document.get("include")):
            local = as_text(table(included).get("local", included))
            document = load_yaml(files.read(local.lstrip("/"))) | document
        yield from _read(document, Step(source=path, variables={"CI_PROJECT_DIR": TOP}), document)


def _read(node: object, at: Step, document: dict[str, Any], depth: int = 0) -> Iterator[Step]:
    if depth > _DEEPEST:
        return
    if isinstance(node, list):
        for each in node:
            yield from _read(each, at, document, depth + 1)
    job = _with_inherited(table(node), document)
    if job.get("when") == "manual":
        return
    at = _job_start(job, at)
    script = "\n".join(line for key in _SCRIPTS for line in _lines(job.get(key)))
    if script:
        yield from read_script(_TEMPLATE.sub(UNKNOWN, script), at)
    for name, value in job.items():
        if not str(name).startswith(".") and name != "<<" and isinstance(value, dict | list):
            yield from _read(value, at, document, depth + 1)


def _with_inherited(
    job: dict[str, Any], document: dict[str, Any], depth: int = 0
) -> dict[str, Any]:
    named = [document.get(as_text(name)) for name in as_list(job.get("extends"))]
    for base in (*as_list(job.get("<<")), *named[::-1]) if depth < _DEEPEST else ():
        job = _with_inherited(table(base), document, depth + 1) | job
    return job


def _job_start(job: dict[str, Any], at: Step) -> Step:
    variables = as_variables(job.get("variables")) | as_variables(job.get("environment"))
    at = replace(at, variables={**at.variables, **variables})
    if (
        "deployment" in job
        or as_text(job.get("environment"))
        or "name" in table(job, "environment")
    ):
        at = replace(at, obstacle=PUBLISHES)
    elif True in (job.get("allow_failure"), job.get("continueOnError"), job.get("soft_fail")):
        at = replace(at, obstacle=MAY_FAIL)
    folder = as_text(job.get("working_directory") or job.get("workingDirectory"))
    # CircleCI names the checkout's own folder, as in `~/project/web`.
    return at.within(re.sub(r"^(?:~|/home/\w+|/tmp|/\w+)/[^/]*", TOP, folder))


def _lines(value: object, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list) and depth < 2:
        for each in value:
            yield from _lines(each, depth + 1)
