"""The client for systemd."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .deadline import Deadline, Output, output_lines

_LOGIND = (
    *("org.freedesktop.login1", "/org/freedesktop/login1"),
    *("org.freedesktop.DBus.Properties", "Get", "ss", "org.freedesktop.login1.Manager"),
)


def _parse_properties(block: str) -> dict[str, str]:
    """A property that is repeated gets one line for each value."""
    properties: dict[str, str] = {}
    for line in block.split("\n"):
        name, _, value = line.partition("=")
        if name in properties:
            properties[name] += f"\n{value}"
        else:
            properties[name] = value
    return properties


def parse_show(text: str) -> list[dict[str, str]]:
    """One mapping for each unit."""
    return [_parse_properties(block) for block in text.strip("\n").split("\n\n") if block]


class Systemd:
    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline

    def show(self, properties: Iterable[str], *units: str) -> list[dict[str, str]]:
        """With no unit, the manager's own."""
        wanted = f"--property={','.join(properties)}"
        return parse_show(self._deadline.output("systemctl", "show", "--all", wanted, "--", *units))

    def ask_logind(self, name: str) -> str | None:
        """Ask only a running logind: connecting would start a stopped bus, as get-property would a stopped logind."""
        answer = self._deadline.command("busctl", "--auto-start=no", "call", *_LOGIND, name)
        if answer.status != 0:
            return None
        return answer.out.strip()

    def journal(self, *matches: str) -> Iterator[str]:
        """It can block."""
        return output_lines("journalctl", "--quiet", "--no-pager", "--output=short-unix", *matches)

    def daemon_reload(self) -> None:
        self._deadline.change("systemctl", "daemon-reload")

    def restart(self, unit: str) -> None:
        self._deadline.change("systemctl", "restart", unit)

    def hang_up(self, unit: str) -> None:
        self._deadline.change("systemctl", "kill", "--kill-who=main", "--signal=HUP", unit)

    def start(self, unit: str) -> None:
        self._deadline.change("systemctl", "start", unit)

    def start_soon(self, unit: str) -> None:
        """It is not waited for, and need not succeed."""
        self._deadline.command("systemctl", "start", "--no-block", unit)

    def stop(self, *units: str) -> None:
        self._deadline.change("systemctl", "stop", *units)

    def forget_failure(self, unit: str) -> None:
        self._deadline.command("systemctl", "reset-failed", unit)

    def run_transient(self, unit: str, properties: Iterable[str], argv: Iterable[str]) -> Output:
        """No descriptor is passed, which SELinux can forbid."""
        command = ["systemd-run", "--quiet", f"--unit={unit}"]
        for assignment in properties:
            command.append(f"--property={assignment}")
        for word in argv:
            command.append(word.replace("$", "$$"))  # systemd would expand a variable.
        return self._deadline.command(*command, share=0.7)
