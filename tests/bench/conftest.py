import os
import sys

import pytest

from bench_server.cli.main import main


@pytest.fixture
def mat_bench(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, which saves a start-up each time, in an empty home. Gives what it printed."""
    for name in [name for name in os.environ if name.startswith("MAT_BENCH_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=None):
        monkeypatch.setattr(sys, "argv", ["mat-bench", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        # Python prints a message given to `exit`, and exits with 1.
        assert fails in ended.value.code if fails else not ended.value.code
        return capsys.readouterr()

    return run
