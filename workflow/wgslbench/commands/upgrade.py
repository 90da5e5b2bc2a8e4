"""`upgrade`: bring a workspace's Snakefile and profiles up to date, and keep what its user added."""

import re
import shutil
from pathlib import Path

import yaml

from wgslbench.errors import UserError
from wgslbench.locations import SHIPPED, require_workspace
from wgslbench.store.files import atomic

BACKUP = Path("artifacts/before-upgrade")
INCLUDE = "import wgslbench\n\n\ninclude: wgslbench.RULES\n"
# What releases 0.1 and 0.2 copied into a workspace: the first lines of the blocks in each file.
_COPIED_RULES = {
    "workflow/rules/tensors.smk": r"rule (inputs|reference):",
    "workflow/rules/measure.smk": r"checkpoint device:|rule measure:",
    "workflow/rules/peers.smk": r"rule compile_ahead:|for library, rank in ",
    "workflow/rules/report.smk": r"rule (database|report):",
}
_COPIED_HOOK = r"(?m)^(#.*\n)*onsuccess:\n\s+session\.conclude\(\)\s*(?=^\S|\Z)|^\s+session\.conclude\(\)\n"
_RETIRED_SETTINGS = {"drop-metadata": True, "quiet": ["rules", "progress", "host", "reason"]}
# A statement at the left margin, with the comments above it and all that is indented below it.
_BLOCK = r"(?m)^(?:#.*\n\n*)*(?:{}).*\n(?:[ \t].*\n?|\n)*"


def upgrade() -> None:
    root = require_workspace()
    changes = _own_rules(root) | _profiles(root)
    changes = {name: text for name, text in changes.items() if text != _read(root / name)}
    for name, text in changes.items():
        path, backup = root / name, root / BACKUP / name
        if path.exists() and not backup.exists():
            with atomic(backup) as partial:
                shutil.copyfile(path, partial)
        if text is None:
            path.unlink()
        else:
            with atomic(path.resolve()) as partial:
                partial.write_text(text, encoding="utf-8")
    for folder in (root / "workflow" / "rules", root / "workflow"):
        if changes and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
    print(f"Changed {', '.join(changes)}. The earlier files are in {BACKUP}." if changes else "Nothing to upgrade.")


def _own_rules(root: Path) -> dict[str, str | None]:
    """The new text of each file with rules, or None for one that held only ours."""
    snakefile, changes = _read(root / "Snakefile") or "", dict[str, str | None]()
    if "open_session" not in snakefile:
        return {}
    for name, first_lines in _COPIED_RULES.items():
        rest = re.sub(_COPIED_HOOK, "", re.sub(_BLOCK.format(first_lines), "", _read(root / name) or ""))
        changes[name] = rest if re.search(r"(?m)^[^#\s]", rest) else None
        if not changes[name]:
            snakefile = re.sub(rf"""(?m)^include:\s*["']{re.escape(name)}["'].*\n?""", "", snakefile)
    snakefile = re.sub(r"(?m)^from wgslbench\.flow import open_session\b.*\n+", "", snakefile)
    snakefile, count = re.subn(r"(?m)^session = open_session\(workflow, config\).*\n?", INCLUDE, snakefile)
    if count != 1:
        raise UserError(
            "nothing was changed, since the Snakefile starts wgslbench in a way of its own. In place of `open_session` "
            "and the rules under workflow/rules/, give it `import wgslbench` and `include: wgslbench.RULES`"
        )
    return {"Snakefile": re.sub(r"\n{4,}", "\n\n\n", snakefile), **changes}


def _profiles(root: Path) -> dict[str, str | None]:
    """The user's lines stay. Settings that we no longer ship go, and those that are missing are added."""
    changes: dict[str, str | None] = {}
    for shipped in sorted(SHIPPED.glob("profiles/*/config.yaml")):
        name = shipped.relative_to(SHIPPED).as_posix()
        text, ours = _read(root / name), shipped.read_text(encoding="utf-8")
        if text is None:
            changes[name] = ours
        elif shipped.parent.name == "default":
            try:
                theirs = dict(yaml.safe_load(text) or {})
            except (yaml.YAMLError, TypeError, ValueError) as error:
                raise UserError(f"nothing was changed, since {name} is no YAML mapping: {error}") from error
            for key in [key for key, value in _RETIRED_SETTINGS.items() if theirs.get(key) == value]:
                text = re.sub(rf"(?m)^{key}:.*\n?(?:[ -].*\n?)*", "", text)
                del theirs[key]
            for key in yaml.safe_load(ours):
                if key not in theirs:
                    text = f"{text.rstrip()}\n{re.findall(_BLOCK.format(f'{key}:'), ours)[0]}"
            changes[name] = text
    return changes


def _read(path: Path) -> str | None:
    return path.read_text(encoding="utf-8-sig") if path.exists() else None
