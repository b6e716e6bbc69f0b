"""What the tests of settings and files share. "hunter2" stands for a value that must never be shown."""

from support.pillion import Workspace

WEB = '[process.web]\ncommand = "true"\n'


def refusal(work: Workspace, *args: str, env: dict[str, str] | None = None) -> str:
    result = work.run(*args, env=env)
    assert (result.returncode, result.stdout) == (78, "")
    assert "hunter2" not in result.stderr
    return result.stderr
