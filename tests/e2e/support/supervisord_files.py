"""Writes supervisord.conf files at random, in all the spellings that supervisord accepts."""

import getpass
import random
from pathlib import Path

WORDS = [
    "plain",
    "--flag=a,b",
    "'two words'",
    '"it\'s"',
    r'"a \" \\ \$ \n"',
    r"back\ slash",
    "''",
    "a'b'\"c\"",
    "$HOME",
    "${HOME}",
    "$${A}",
    "a;b",
    "a#b",
    "*",
    "&&",
    "é",
    "100%%",
    "%(program_name)s",
    "%(group_name)-8s.",
    "%(process_num)03d",
    "%(process_num)s/%(numprocs)+d",
    "%(here)s/x",
    "%(host_node_name)s",
    "%(ENV_WORD)s",
    "$%(ENV_WORD)s",
    "%(ENV_WORD).3s",
    "%(ENV_SPACED)s",
    '"%(ENV_SPACED)s"',
    "%(ENV_EMPTY)s",
    "x%(ENV_SHARED)s",
]
VALUES = [
    "v",
    "/a/b-c.d:e+(f)",
    '"a,b c"',
    "'say \"hi\" now'",
    '""',
    '"a\\"',
    "\"'both'\"",
    '"p#w;x"',
    '"${HOME} $"',
    '"5%%%%"',
    "*",
    "%(ENV_WORD)s",
    '"%(ENV_EMPTY)s"',
    '"<%(ENV_SPACED)s,$%(ENV_WORD)s>"',
    "%(here)s",
]
PROGRAM_VALUES = ["%(process_num)02d", "%(program_name)s", '"%(ENV_SHARED)s"']
TRUTHS = ["true", "false", "TRUE", "False", "yes", "no", "on", "off", "1", "0"]
CHOICES = {
    "autorestart": [*TRUTHS, "unexpected", "Unexpected", "%(ENV_TRUTH)s"],
    "startsecs": ["0", "5", "+7", "90"],
    "startretries": ["0", "1", "010", "%(ENV_COUNT)s"],
    "stopsignal": ["TERM", "int", "SIGQUIT", "1", "KILL", "USR2"],
    "stopwaitsecs": ["1", "3600"],
    "exitcodes": ["0", "0,2", "1, 2 ,3"],
    "priority": ["-5", "1", "10", "999", "1000"],
    "stopasgroup": TRUTHS,
    "redirect_stderr": TRUTHS,
    "umask": ["022", "2", "77", "0027"],
    "directory": ["/", "sub", "./sub/", "%(here)s", "%(ENV_FOLDER)s", "%(ENV_FOLDER)s/../sub"],
    "stdout_logfile": ["AUTO", "NONE", "/dev/stdout", "/dev/fd/2", "out%%%%.log", "~/%(program_name)s.log"],
    "stderr_logfile": ["auto", "off", "/dev/stderr", "/dev/null", "%(ENV_FOLDER)s/%(process_num)d.log"],
    "stdout_logfile_maxbytes": ["0", "1000", "5KB", "2mb", "1GB"],
    "stderr_logfile_backups": ["0", "3"],
    "colour": ["unknown"],
}


class Writer:
    def __init__(self, seed: int) -> None:
        self.dice = random.Random(seed)

    def chance(self, share: float) -> bool:
        return self.dice.random() < share

    def entry(self, key: str, value: str) -> str:
        pick = self.dice.choice
        key = pick([key, key, key.upper(), key.title()])
        ending = pick(["", "", "", "  ", " ; a note", "\t# a note; more", "\n", "\n; a line", "\n  # a line"])
        return f"{key}{pick(['=', ' = ', ':', ': ', '= '])}{value}{ending}\n"

    def wrapped(self, pieces: list[str], glue: str) -> str:
        breaks = ["", "", " ", "\n  ", "\n\t", "\n\n    ", " ; a note\n "]
        return "".join(piece + glue + self.dice.choice(breaks) for piece in pieces).rstrip()

    def environment(self, names: list[str], values: list[str]) -> str:
        pairs = [f"{name}{self.dice.choice(['=', ' = '])}{self.dice.choice(values)}" for name in names]
        return self.entry("environment", self.wrapped(pairs, ",").removesuffix(self.dice.choice(["", ","])))

    def program(self, name: str) -> str:
        dice = self.dice
        names = dice.sample(["A", "b_2", "app.name", "WORD", "SHARED"], dice.randrange(4))
        words = dice.choices(WORDS + [f"'%(ENV_{own})s'" for own in names[:1]], k=dice.randrange(6))
        keys = dice.choices(list(CHOICES), k=dice.randrange(9))
        entries = [self.entry(key, dice.choice(CHOICES[key])) for key in keys]
        entries.append(self.entry("command", self.wrapped(["report", *words], " ")))
        if names:
            entries.append(self.environment(names, VALUES + PROGRAM_VALUES))
        if self.chance(0.25):
            entries.append(self.entry("numprocs", dice.choice(["0", "2", "%(ENV_COUNT)s"])))
            entries.append(self.entry("numprocs_start", dice.choice(["0", "1", "9"])))
            entries.append(self.entry("process_name", "%(program_name)s_%(process_num)02d"))
        if self.chance(0.15):
            entries.append(self.entry("user", dice.choice(["nobody", "1", "%(ENV_ACCOUNT)s"])))
            entries.append(self.entry("autostart", dice.choice(["false", "0"])))
        elif self.chance(0.1):
            entries.append(self.entry("user", getpass.getuser()))
        dice.shuffle(entries)
        return f"[program:{name}]{dice.choice(['', ' ', ' ; a note'])}\n" + "".join(entries)

    def write(self, folder: Path) -> Path:
        names = self.dice.sample(["web", "db", "a.b", "x-1", "Queue"], self.dice.randint(1, 3))
        main = ["[supervisord]\nnodaemon=true\n" + self.environment(["SHARED", "G"], VALUES)]
        main.append("[program:first]\ncommand=report\nautostart=false\n")
        files = {"supervisord.conf": main}
        if self.chance(0.5):
            files |= {"conf.d/b.conf": [], "conf.d/A.conf": [], "more.ini": []}
            main.append("[include]\n" + self.entry("files", "conf.d/*.conf\n  %(here)s/m?re.ini none/*"))
        sections = [self.program(name) for name in names]
        sections += [f"[program:{names[0]}]\nstartsecs={n}\n" for n in range(self.dice.randrange(4))]
        if self.chance(0.3):
            priority = self.dice.choice(["", "priority=3\n"])
            sections.append("[group:all]\n" + self.entry("programs", " , ".join(names[:2])) + priority)
        if self.chance(0.15):
            sections.append("[DEFAULT]\nstopwaitsecs=4\nautorestart=true\n")
        for section in sections:
            self.dice.choice(list(files.values())).append(section)
        (folder / "conf.d").mkdir(parents=True)
        for name, parts in files.items():
            self.dice.shuffle(parts)
            text = "\n".join(parts)
            (folder / name).write_bytes(text.replace("\n", self.dice.choice(["\n", "\r\n"])).encode())
        return folder / "supervisord.conf"
