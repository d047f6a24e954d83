"""HTCondor's tools, in the forms in which 23.9.6 and 25.14.1 answer."""

import json
import re
from posixpath import basename

from _engine.system.deadline import BlockedError, Output

from constructed import STARTD

FOLDER = "/etc/condor/config.d"
DEFAULTS = {
    **dict.fromkeys(("PREEMPT", "SUSPEND", "KILL", "WANT_SUSPEND", "USE_PID_NAMESPACES"), "false"),
    **dict.fromkeys(("START", "CONTINUE", "WANT_VACATE", "USE_PROCESS_GROUPS"), "true"),
    "BASE_CGROUP": "htcondor",
    "CGROUP_MEMORY_LIMIT_POLICY": "hard",
    "STARTER_HIDE_GPU_DEVICES": "true",
    "DAEMON_LIST": "MASTER STARTD",
    "FULL_HOSTNAME": "wn",
    "LOCAL_CONFIG_DIR": FOLDER,
    "POLLING_INTERVAL": "5",
    "STARTD_ADDRESS_FILE": "/var/log/condor/.startd_address",
    "STARTER": "/usr/sbin/condor_starter",
    "STARTER_LOG": "/var/log/condor/StarterLog",
    "STARTD_LOG": "/var/log/condor/StartLog",
}


class FakeCondor:
    def __init__(self, node, version):
        self._node, self._defaults = node, {**DEFAULTS, "CONDOR_VERSION": version}
        self.running, self.busy, self.slot = {}, [], {}
        self.is_hung = self.dies_on_reconfig = False

    def _paths(self, skipped=""):
        texts = self._node.files.texts
        for path in (f"{FOLDER}/{name}" for name in self._node.files.names_in(FOLDER) if f"^{name}$" not in skipped):
            yield from (one for one in re.findall(r"include ifexist : (.*)", texts[path]) if one in texts)
            yield path

    def read(self, environment=(), skipped=""):
        """By name, the raw value and its source. Raises ValueError at a line that is no setting."""
        settings, is_skipped = {}, False
        for path in self._paths(skipped):
            for number, line in enumerate(self._node.files.texts[path].splitlines(), 1):
                if line.startswith(("if defined ", "endif")):
                    is_skipped = line != "endif" and line.split()[-1] not in settings
                if line and not is_skipped and not line.startswith(("#", "if ", "endif", "include ")):
                    name, value = map(str.strip, line.split("=", 1))
                    value = value.replace(
                        f"$({name})", settings.get(name.upper(), (DEFAULTS.get(name, ""),))[0]
                    ).strip()
                    settings[name.upper()] = (value, f"{path}, line {number}")
        given = (name for name in environment if name.startswith("_CONDOR_"))
        return {**settings, **{name[8:].upper(): (environment[name], "<Environment>") for name in given}}

    def value(self, settings, name, *prefixes):
        spellings = (*(f"{prefix}.{name}" for prefix in prefixes), name)
        raw = next((settings[one][0] for one in spellings if one in settings), self._defaults.get(name, ""))
        return re.sub(r"\$\((\w+)\)", lambda match: self.value(settings, match[1].upper(), *prefixes), raw)

    def reconfigure(self):
        self.running = self.read()
        self._node.files.touch(DEFAULTS["STARTD_ADDRESS_FILE"])
        if self.dies_on_reconfig:
            self._node.end(STARTD)

    def _dump(self, settings, arguments, prefixes):
        pattern = arguments[-1] if "-expand" in arguments else ""
        everything = {**{name: (value, "<Default>") for name, value in self._defaults.items()}, **settings}
        for name, (raw, source) in everything.items():
            if re.search(pattern, name, re.IGNORECASE):
                value = self.value(settings, name, *prefixes)
                yield f"{name} = {value if pattern else raw}\n # at: {source}\n # expanded: {value}\n"
                yield f" # default: {self._defaults[name]}\n" if name in self._defaults else ""

    def _startd(self):
        if self.is_hung:
            raise BlockedError("the startd gave no answer in time")
        return self.running

    def config_val(self, arguments, given):
        try:
            settings = self.read(given.environment, given.stdin)
        except ValueError:
            return Output(1, "", "Configuration Error Line 1 while reading config source")
        options = dict(zip(arguments, arguments[1:]))
        prefixes = [options[name].upper() for name in ("-local-name", "-subsystem") if name in options]
        if "-address" in arguments:
            settings, prefixes = {**self._startd(), "PID": (str(STARTD), "<Detected>")}, ["STARTD"]
        if "-config" in arguments:
            return "\n".join(["/etc/condor/condor_config", *self._paths(), "/etc/condor/condor_config.local"])
        if "-summary" in arguments:
            told = ((name, raw, at) for name, (raw, at) in settings.items() if raw != self._defaults.get(name))
            return "".join(f"# from {at.partition(',')[0]}\n{name} = {raw}\n" for name, raw, at in told)
        if "-dump" in arguments:
            return "".join(self._dump(settings, arguments, prefixes))
        if "-v" in arguments:
            raw, at = settings.get(arguments[-1]) or (self._defaults[arguments[-1]], "<Default>")
            return f"{arguments[-1]} = {raw}\n # at: {at}\n"
        return self.value(settings, arguments[-1].upper(), *prefixes) or Output(1, "", "Not defined: it")

    def _ads(self):
        def attribute(name):
            value = self.value(self._startd(), name.upper(), "STARTD")
            value = self.value(self.running, f"SLOT_TYPE_1_{name.upper()}") or value or "TARGET.RequestCpus <= Cpus"
            return {"true": True, "false": False}.get(value, f"/Expr({value})/")

        idle = {"Name": "slot1@wn", "State": "Unclaimed", "Activity": "Idle", "Start": attribute("Start")}
        idle["WithinResourceLimits"] = attribute("WithinResourceLimits")
        idle = {**idle, "Requirements": "/Expr(START && (WithinResourceLimits))/", **self.slot}
        claimed = {"State": "Claimed", "Activity": "Busy", "Memory": 128}
        return [idle, *({**idle, **claimed, "Name": f"{slot}@wn"} for slot in self.busy)]

    def status(self, arguments, given):
        if "-ads" in arguments:
            texts = [text.strip() for text in arguments[3:]]
            if any(text.count("(") != text.count(")") for text in texts):
                return Output(1, "", "invalid expression")
            return "\n".join(text if re.fullmatch(r"true|false|-?\d+", text) else "undefined" for text in texts)
        if STARTD not in self._node.processes:
            return Output(1, "", "Failed to connect")
        if "-json" in arguments:
            return json.dumps(self._ads())
        if "-af:r" in arguments:
            return "\n".join(str(ad["Start"]) for ad in self._ads())
        clauses = ("Start", "WithinResourceLimits") if arguments[-1] == "Requirements" else ("Start",)
        return "\n".join("false" if False in map(ad.get, clauses) else "undefined" for ad in self._ads())

    def run_probe(self, unit, argv):
        """Leaves what the probe's starters would. These faults are those that the lab has shown."""
        folder, texts = f"/run/{unit}", self._node.files.texts
        settings = self.read(dict(word.split("=", 1) for word in argv if word.startswith("_CONDOR_")))
        base, namespace, wrapper, scratch = (
            self.value(settings, name, "ROOST_PROBE", "STARTER")
            for name in ("BASE_CGROUP", "USE_PID_NAMESPACES", "USER_JOB_WRAPPER", "MOUNT_UNDER_SCRATCH")
        )
        in_namespace = namespace == "true"
        breaks = scratch or (in_namespace and "env -i" in texts.get(wrapper, ""))
        told = {"well": "ExitCode = 0", "code": "ExitCode = 3", "signal": "ExitBySignal = true\nExitSignal = 9"}
        hides = in_namespace and self._node.namespaces_hide_failures
        for kind, ad in {**told, "unable": "ExitCode = 0" if hides else "", "daemon": told["well"]}.items():
            texts[f"{folder}/{kind}.status"] = "4" if breaks else "0"
            texts[f"{folder}/log/{kind}.ad"] = ad
            texts[f"{folder}/job/{kind}"] = "" if kind == "unable" else "ran=yes\n"
        cgroup = f"/{base}/condor_run_{basename(folder)}_execute_77" if base else f"/system.slice/{unit}.service"
        texts[f"{folder}/job/daemon"] += (
            f"namespace=pid:[{1 + in_namespace}]\npid=7\ngroup=7\ncontrollers=cpu memory\nmemory=max\n"
            f"daemon=detached\ncgroup={cgroup}\nfinished=yes\n"
        )
