"""Prepare a fresh machine: system libraries, and a virtual environment in `.venv`."""

import os
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
APT_INSTALL = ["apt-get", "install", "--no-install-recommends", "--no-upgrade"]
QT_PACKAGES = [
    "libdbus-1-3",
    "libegl1",
    "libfontconfig1",
    "libgl1",
    "libgl1-mesa-dri",
    "libglib2.0-0",
    "libxcb-cursor0",
    "libxcb-icccm4",
    "libxcb-keysyms1",
    "libxcb-shape0",
    "libxkbcommon-x11-0",
]


def run(*command: object, cwd: Path | None = None, env: dict[str, str] | None = None) -> None:
    """Run a command; if it fails, stop with its exit code."""
    if code := subprocess.call([str(part) for part in command], cwd=cwd, env=env):
        sys.exit(code)


def prepare(extra: str, system_packages: list[str]) -> None:
    """Install the project with an extra, or none, after the Debian packages that it needs."""
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before pip can check)
        sys.exit(f"Python 3.11 or newer is needed, and this is {sys.version.split()[0]}.")
    if sys.platform == "linux":
        _install_system(system_packages + ([] if find_spec("ensurepip") else ["python3-venv"]))
    if not shutil.which("pip", path=str(PROGRAMS)):
        run(sys.executable, "-m", "venv", VENV)
    wanted = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    stamp = VENV / f"installed-{extra}"
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != wanted:
        print(f"Installing the project into {VENV}. This can take a few minutes.", flush=True)
        target = f".[{extra}]" if extra else "."
        run(PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--editable", target, cwd=ROOT)
        stamp.write_text(wanted, encoding="utf-8")


def _install_system(packages: list[str]) -> None:
    if not shutil.which("apt-get"):
        if packages:
            print("If a library is missing, install your system's match for:", *packages)
        return
    if not packages or _are_installed(packages):
        return
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    install = [*sudo, *APT_INSTALL, "--yes", *packages]
    if sudo and not shutil.which("sudo"):
        sys.exit(f"System packages are missing. As root, run: {shlex.join(install[1:])}")
    print(f"System packages are missing, so this will now run: {shlex.join(install)}", flush=True)
    run(*sudo, "apt-get", "update")
    run(*install)


def _are_installed(packages: list[str]) -> bool:
    """Asked of apt, not dpkg, since it knows renamed packages such as libglib2.0-0t64."""
    plan = subprocess.run([*APT_INSTALL, "--simulate", *packages], capture_output=True, text=True)
    return plan.returncode == 0 and "\nInst " not in plan.stdout
