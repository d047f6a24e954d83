"""A handle on a running lab node. All that is known about one is in its state folder."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .host import LabError, state_dir, wait_for
from .image import ssh_key


@dataclass(frozen=True)
class Node:
    name: str

    @property
    def folder(self) -> Path:
        return state_dir() / "nodes" / self.name

    @property
    def ssh_config(self) -> Path:
        return self.folder / "ssh_config"

    @property
    def console(self) -> Path:
        return self.folder / "console.log"

    def write_ssh_config(self, *route: str) -> None:
        lines = [
            f"Host {self.name}",
            *route,
            "User root",
            f"IdentityFile {ssh_key()}",
            "IdentitiesOnly yes",
            "BatchMode yes",
            "StrictHostKeyChecking no",
            "UserKnownHostsFile /dev/null",
            "LogLevel ERROR",
            "ConnectTimeout 60",
            "ControlMaster auto",
            "ControlPersist 600",
            f"ControlPath {self.folder}/ssh-%r",
        ]
        self.ssh_config.write_text("\n  ".join(lines) + "\n")

    def ssh_command(self, user: str = "root") -> list[str]:
        return ["ssh", "-F", str(self.ssh_config), "-l", user, self.name]

    def attempt(self, script: str, stdin: str | bytes = "") -> subprocess.CompletedProcess[bytes]:
        data = stdin.encode() if isinstance(stdin, str) else stdin
        return subprocess.run([*self.ssh_command(), script], input=data, capture_output=True, timeout=1800, check=False)

    def succeeds(self, script: str) -> bool:
        return self.attempt(script).returncode == 0

    def run(self, script: str, stdin: str | bytes = "") -> str:
        """Run a shell script as root and return its output. The first command that fails raises."""
        done = self.attempt(f"set -e\n{script}", stdin)
        if done.returncode != 0:
            output = (done.stdout + done.stderr).decode(errors="replace")
            raise LabError(f"{self.name}: exit status {done.returncode} from: {script}\n{output}")
        return done.stdout.decode(errors="replace").strip()

    def write(self, path: str, content: str | bytes, mode: str = "644") -> None:
        target = shlex.quote(path)
        staged = shlex.quote(f"{path}~")  # HTCondor never loads a name that ends like this.
        self.run(
            f'mkdir -p "$(dirname {target})"; cat > {staged}; chmod {mode} {staged}; mv {staged} {target}', content
        )

    def put_folder(self, source: Path, target: str, *parts: str, leave_out: Sequence[str] = ()) -> None:
        excluded = [f"--exclude={pattern}" for pattern in leave_out]
        packed = subprocess.run(["tar", "-cC", source, *excluded, *(parts or ".")], capture_output=True, check=True)
        self.run(f"mkdir -p {target}; tar -xC {target} --no-same-owner", packed.stdout)

    def wait_until(self, script: str, timeout: float = 180) -> None:
        wait_for(f"{self.name}: {script}", lambda: self.succeeds(script), timeout)

    def is_running(self, pid: int) -> bool:
        """A zombie has ended."""
        return self.run(f"ps -o stat= -p {pid} || true")[:1] not in ("", "Z")

    def disconnect(self) -> None:
        for socket in self.folder.glob("ssh-*"):
            subprocess.run(["ssh", "-S", socket, "-O", "exit", self.name], capture_output=True, check=False)


def running_nodes() -> list[Node]:
    return [Node(folder.name) for folder in sorted(state_dir().glob("nodes/*"))]
