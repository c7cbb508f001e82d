"""What a step does that is no check."""

import re

from rapid_core.setup.automation.step import Step

PLUMBING = "It only prepares or reports"
INSTALLS = "It installs"
PUBLISHES = "It publishes or deploys"
REWRITES = "It rewrites files, or never ends"
BUILDS = "It builds"
# Programs of a build script that write only its output.
COMPILERS = (
    r"tsc|tsgo|vue-tsc|tsup|tsdown|unbuild|bunchee|pkgroll|tshy|zshy|rollup|rolldown|esbuild|swc"
    r"|babel|svelte-package|tailwindcss|(?:vite|rslib|bun) build|(?:rimraf|rm -rf) (?:\./)?dist/?$"
)
_EFFECTS = {
    PLUMBING: (
        r"(?:echo|printf|cat|ls|pwd|mkdir|touch|set|unset|exit|return|true|false|:|sleep|which|type"
        r"|command|e?grep|rg|awk|tr|cut|sort|uniq|head|tail|wc|tee|jq|diff|cmp|dirname|basename|env"
        r"|date|realpath|readlink|mktemp|id|read|trap|wait|break|continue|uname|nproc|printenv|seq"
        r"|shopt|source|\.|sed(?!.* -i)|find(?!.* -(?:exec|delete))|go (?:env|list|clean)"
        r"|git (?:config|diff|status|ls-files|rev-parse|log|describe|show|grep|merge-base)"
        r"|cargo metadata|coverage|(?:c8|nyc) (?:report|check-coverage)|.* --(?:version|help))"
        r"(?: .*)?|\S+ (?:-[vV]|version)"
    ),
    INSTALLS: (
        r"(?:sudo|apt(?:-get)?|apk|brew|choco|dnf|yum|curl|wget|rustup|corepack|pipx?3?|gem|conda"
        r"|ni|nci|uv|poetry (?!check|build|publish)\S+|venv|virtualenv|ensurepip|nvm"
        r"|docker pull|go (?:get|mod download)|(?:p?npm|yarn|bun) (?:ci|i|add|link|config)"
        r"|(?:\S+ ){1,3}(?:install|uninstall|require|update|sync|restore))"
        r"(?: .*)?|yarn(?: --.*)?"
    ),
    PUBLISHES: (
        r"(?:twine upload|gh|aws|gcloud|az|kubectl|helm|terraform|vercel|netlify|wrangler|flyctl"
        r"|rsync|scp|ssh"
        r"|codecov\S*|\S*coveralls|changeset|git (?:push|commit|tag)|docker (?:push|login))(?: .*)?"
        r"|.*(?<![a-z])(?<!--)(?:publish|deploy|release|upload)(?![a-z]).*"
    ),
    REWRITES: (
        r"(?:rm|mv|cp|ln|chmod|tar|g?(?:un)?zip|install|rimraf|shx|del(?:-cli)?|sed|find|git"
        r"|go (?:generate|mod|fix)|pyupgrade|nodemon)(?: .*)?|(?!docker).* -[uw](?: .*)?"
        r"|\S*(?:format|fmt)\S*(?: .*)? -i(?: .*)?"
        r"|.* --(?:fix|write|apply|update|watch|in-place)[\w-]*+(?![= ]false).*"
    ),
    BUILDS: (
        rf"(?:{COMPILERS}|webpack|microbundle|build|twine|sphinx-build|rdoc"
        r"|\S+ (?:build|pack|doc|package))(?: .*)?"
    ),
}


def effect_of(step: Step) -> str:
    """One of the reasons above; or nothing, for a command that Rapid cannot place."""
    if re.match(r"(?:uv|docker) build", step.text):
        return BUILDS
    found = (
        name for name, pattern in _EFFECTS.items() if re.fullmatch(pattern, step.text, re.DOTALL)
    )
    return next(found, "")


def seems_a_check(step: Step, names: str = "lint|check|format|fmt|test|spec|type") -> bool:
    """Whether a command that has no known effect, or the task that it is, is named as one."""
    task = step.via[-1].partition(": ")[2] if step.via else ""
    text = " ".join([task, *(word for word in step.words[:3] if re.fullmatch(r"[^ ]*", word))])
    text = re.sub(r" --(?!check)\S*| \S*=\S*", "", text)
    return (
        not effect_of(step)
        and "bench" not in text
        and bool(re.search(f"(?i)(?<!la)(?<!in)(?:{names})(?!out|doc|gen)", text))
    )
