"""systemctl, and the tools of the optional roles."""

import json
import re
import shlex

from _engine.base.kernel_arguments import split
from _engine.system import clock
from _engine.system.deadline import Output

from constructed import SERVICE

UNIT_FILE = "/usr/lib/systemd/system/condor.service"
ENTRY = "/boot/loader/entries/x.conf"
DROP_INS = "/etc/systemd/system/condor.service.d"
_STARTED = 2e9 + 10  # By the clock of the fake files, just after those that a node begins with.


class FakeSystemd:
    def __init__(self, node):
        self._node, self.service = node, {}
        self.active = {"condor.service", "dbus.service", "systemd-logind.service"}
        self.remove_ipc, self.restarts, self.version = True, 0, "252"

    def _drop_ins(self):
        return [f"{DROP_INS}/{name}" for name in self._node.files.names_in(DROP_INS)]

    def _stored(self):
        files, paths = self._node.files, [UNIT_FILE, *self._drop_ins()]
        return dict(re.findall(r"^(\w+)=(.*)$", "".join(files.texts[path] for path in paths), re.MULTILINE))

    def reload(self):
        self.service, self.drop_ins = self._stored(), self._drop_ins()
        self._node.files.touch("/run/systemd/systemd-units-load")

    def _properties(self, unit):
        shown = {"Id": unit, "ActiveState": "active" if unit in self.active else "inactive", "Result": "success"}
        shown["ExecMainStartTimestampMonotonic"] = str(int((_STARTED - clock.now() + clock.monotonic()) * 1e6))
        if unit not in ("condor.service", "*.service", "*"):
            return {**shown, "NeedDaemonReload": "no"}
        return {
            **shown,
            **self.service,
            "Id": "condor.service",
            "LoadState": "loaded",
            "ControlGroup": SERVICE,
            "Slice": "system.slice",
            "FragmentPath": UNIT_FILE,
            "DropInPaths": " ".join(self.drop_ins),
            "MainPID": str(10 + 9000 * self.restarts),
            "NeedDaemonReload": "no" if self._stored() == self.service else "yes",
        }

    def systemctl(self, arguments, _):
        verb, *rest = arguments
        if verb == "show":
            manager = {"Version": self.version, "UnitPath": "/etc/systemd/system /usr/lib/systemd/system"}
            wanted, units = rest[1].partition("=")[2].split(","), list(map(self._properties, rest[3:])) or [manager]
            return "\n\n".join(
                "\n".join(f"{name}={one[name]}" for name in wanted if name in one) or "x=" for one in units
            )
        if verb == "daemon-reload":
            self.reload()
        elif verb == "kill":
            self.remove_ipc = not self._node.files.exists("/etc/systemd/logind.conf.d/zz-roost.conf")
        elif verb == "restart":
            self.restarts += 1
            self._node.restart()
        self.active = self.active | set(rest) if verb == "start" else self.active - set(rest if verb == "stop" else ())
        return ""

    def busctl(self, arguments, _):
        return f"v b {str(self.remove_ipc).lower()}"

    def run(self, arguments, _):
        self._node.condor.run_probe(arguments[1].partition("=")[2], arguments)


class FakeGrubby:
    """One entry, which grubby 8.40 does not take for the default if that is stale."""

    def __init__(self, arguments, ignores=None):
        self.arguments, self.ignores = list(split(arguments)), ignores
        self.known_as, self.texts = ["--info=DEFAULT", "--info=ALL"], {}

    def __call__(self, options, _):
        if options[0].startswith("--info"):
            return f'kernel="/boot/vmlinuz"\nargs="{" ".join(self.arguments)}"\n' if options[0] in self.known_as else ""
        assert options[::2] == ["--update-kernel=ALL", "--no-etc-grub-update"]
        option, _, given = options[1].partition("=")
        if option != self.ignores:
            kept = [one for one in self.arguments if one not in shlex.split(given)]
            self.arguments = kept + (shlex.split(given) if option == "--args" else [])
            self.texts.update(dict.fromkeys((ENTRY, "/etc/kernel/cmdline"), f"options {' '.join(self.arguments)}\n"))
        return ""


class FakeAuditctl:
    def __init__(self):
        self.rules, self.enabled = ["-a always,exit -S swapon -F key=site"], 1

    def __call__(self, arguments, _):
        rule = f"-a {' '.join(arguments[1:])}".replace("-k ", "-F key=")
        if arguments[0] == "-a":
            self.rules.append(rule)
        elif arguments[0] == "-d" and rule in self.rules:
            self.rules.remove(rule)
        return f"enabled {self.enabled}\npid 5\n" if arguments == ["-s"] else "\n".join(self.rules)


class FakeBpftool:
    def __init__(self, files):
        self._texts, self.usage, self.counted = files.texts, "autoattach", []

    @property
    def enforces(self):
        return any(text == "1" for path, text in self._texts.items() if path.endswith("roost_enforce"))

    def __call__(self, arguments, _):
        def entry(key, value):
            return {"key": [hex(byte) for byte in key], "value": [hex(byte) for byte in value]}

        if "loadall" in arguments:
            self._texts.update({f"{arguments[3]}/roost_fence": "", f"{arguments[3]}/maps/roost_enforce": "0"})
        elif "update" in arguments:
            self._texts[arguments[3]] = arguments[-4]
        elif "delete" in arguments:
            self.counted = []
        elif arguments[-1].endswith("roost_enforce"):
            return json.dumps([entry(bytes(4), [int(self._texts[arguments[-1]]), 0, 0, 0])])
        elif arguments[-1].endswith("roost_counts"):
            return json.dumps(
                [entry([uid, 0, 0, 0, blocked, 0, 0, 0], [1, *bytes(7)]) for uid, blocked in self.counted]
            )
        return Output(0, f'{self.usage} "prog_id"', "")
