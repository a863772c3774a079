"""Set up the checkout's virtual environment, so that the tools need only Python and a clone."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
ENVIRONMENT = Path(os.environ.get("REGIONSEEK_VENV", REPOSITORY / ".venv")).absolute()
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def prepare(extra: str = "") -> Path:
    """The environment's Python, with the package and an extra installed. Quick when nothing has changed."""
    if sys.version_info < (3, 11):  # noqa: UP036
        raise SystemExit("regionseek needs Python 3.11 or later")
    wanted = hashlib.sha256((REPOSITORY / "pyproject.toml").read_bytes() + bytes(REPOSITORY)).hexdigest()
    stamp = ENVIRONMENT / f"installed-{extra or 'base'}"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing into {ENVIRONMENT}; this takes a minute or two, once.", file=sys.stderr, flush=True)
        if not PYTHON.exists():
            venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
        install = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".[{extra}]" if extra else "."]
        if subprocess.call(install, cwd=REPOSITORY):
            raise SystemExit("the installation failed; pip's message is above")
        stamp.write_text(wanted)
    return PYTHON


def enter() -> None:
    """Run the calling script again inside the development environment, unless it is there already."""
    if Path(sys.prefix).resolve() != ENVIRONMENT.resolve():
        raise SystemExit(subprocess.call([prepare("dev"), *sys.argv]))


if __name__ == "__main__":
    print(prepare("dev").parent)
