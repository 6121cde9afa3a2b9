from benchmarks.lab import Lab, medians
from benchmarks.queues import Pueue
from benchmarks.report import Line, table


def test_a_target_is_judged_by_its_ratio_or_its_cap():
    lines = [
        Line("fast", "s", 0.01, "peer", 0.2, 1 / 10),
        Line("slow", "s", 1.5, "peer", 3.0, 1 / 3),
        Line("idle", "%", 1.2, cap=1),
    ]
    rows = [[cell.strip() for cell in row.split("|")[1:-1]] for row in table(lines).splitlines()]
    assert rows[2:] == [
        ["fast", "10 ms", "peer: 200 ms", "1/20", "≤ 1/10", "met"],
        ["slow", "1.5 s", "peer: 3 s", "1/2", "≤ 1/3", "MISSED"],
        ["idle", "1.2%", "", "", "≤ 1%", "MISSED"],
    ]


def test_a_missing_peer_is_named_and_meets_no_target(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with Lab(quick=True) as lab:
        peer = lab.peer(Pueue)
    assert lab.notes == ["pueue is missing: micromamba: No such file or directory"]
    ours, theirs = medians(3, lambda: 0.05, peer)
    row = table([Line("add", "s", ours, Pueue.name, theirs, 1)]).splitlines()[-1]
    cells = [cell.strip() for cell in row.split("|")[1:-1]]
    assert cells == ["add", "50 ms", "pueue: missing", "", "≤ 1.00", "no peer"]
