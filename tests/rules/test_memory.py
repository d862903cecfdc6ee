"""Running out of memory is an error that names the rule, and leaves the base usable."""

import subprocess
import sys

import pytest

from kbshell import KBError, KnowledgeBase
from kbshell.kb import memory

RULES = """n(X) :- between(1, 1000, X).
triple(X, Y, Z) :- n(X), n(Y), n(Z).
path(X, Y) :- n(X), Y is X + 1.
path(X, Z) :- path(X, Y), path(Y, Z).
lists(L) :- n(X), N is X + 100000, numlist(1, N, L).
"""
MEGABYTE = 1 << 20
GROUPS = {
    "0::/jobs/one\n": {"jobs/memory.max": 400 * MEGABYTE, "jobs/one/memory.max": "max", "jobs/memory.stat": "anon {}"},
    "4:memory:/outside\n0::/\n": {"memory/memory.limit_in_bytes": 400 * MEGABYTE, "memory/memory.stat": "total_rss {}"},
}


@pytest.mark.parametrize("groups", GROUPS)
@pytest.mark.parametrize(("goal", "line"), [("triple(X, Y, Z)", 2), ("path(X, Y)", 4)])
def test_a_container_that_is_nearly_full(groups, goal, line, tmp_path, monkeypatch):
    files = {f"sys/fs/cgroup/{name}": str(text).format(390 * MEGABYTE) for name, text in GROUPS[groups].items()}
    for name, text in (files | {"proc/self/cgroup": groups, "proc/self/status": "VmRSS: 390000 kB"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    kb = KnowledgeBase()
    kb.add(RULES)
    with pytest.raises(KBError, match=f"the rule for `{goal.split('(')[0]}/.` needs more memory") as refused:
        len(kb.ask(goal))
    assert refused.value.source.line == line
    assert len(kb.ask("n(X)")) == 1000


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce this limit")
def test_the_shell_under_a_limit_on_its_process(tmp_path):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (150 * MEGABYTE, 150 * MEGABYTE))

    (tmp_path / "big.kb").write_text(RULES)
    command = [sys.executable, "-m", "kbshell", "big.kb", "-e", "lists(L)"]
    done = subprocess.run(command, cwd=tmp_path, preexec_fn=limit, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2
    assert "the rule for `lists/1` needs more memory" in done.stderr and "big.kb:5" in done.stderr
