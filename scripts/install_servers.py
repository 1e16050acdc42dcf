"""Installs, with apt, the programs that the tests need and this machine lacks. It leaves no service running."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.hosts import docker_client, find_program

# Program: its Debian packages.
SERVERS = {"rabbitmq-server": ["rabbitmq-server"], "postgres": ["postgresql"], "redis-server": ["redis-server"]}
TOOLS = {
    "prometheus": ["prometheus"],
    "promtool": ["prometheus"],
    "docker-compose": ["docker-compose"],
    "chromium": ["chromium", "fonts-noto-cjk"],
}


def is_missing(program: str) -> bool:
    try:
        find_program(program)
    except FileNotFoundError:
        return True
    return False


def main() -> None:
    wanted = TOOLS if docker_client() else SERVERS | TOOLS
    missing = [program for program in wanted if is_missing(program)]
    if not missing:
        return
    packages = sorted({package for program in missing for package in wanted[program]})
    advice = (
        f"The tests need {', '.join(missing)}. Put them on PATH or in .tools/bin, "
        f"or on Debian run as root: apt-get install {' '.join(packages)}"
    )
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    if lacking := [tool for tool in ("apt-get", *as_root) if not shutil.which(tool)]:
        sys.exit(f"Cannot install without {' and '.join(lacking)}. {advice}")
    print(f"Installing {', '.join(packages)} with apt.", flush=True)
    installed = subprocess.run([*as_root, Path(__file__).with_name("apt-install"), *packages], check=False)
    if installed.returncode or any(map(is_missing, missing)):
        sys.exit(f"The installation failed. {advice}")


if __name__ == "__main__":
    main()
