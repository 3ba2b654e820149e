"""A long pass shows that it is alive, wherever someone may be watching."""

import sys
import time

import pytest

from logs import EXAMPLE_COLUMNS
from spark_seqpat import Pass, mine
from spark_seqpat.api import progress


@pytest.mark.parametrize(
    ("given", "place", "shows"),
    [
        (None, "notebook", True),
        (False, "notebook", False),
        (None, "log", False),
        (True, "log", True),
    ],
)
def test_a_running_pass_is_shown(spark, capsys, monkeypatch, given, place, shows):
    monkeypatch.setattr(progress, "ON_SCREEN", 0.01)
    monkeypatch.setattr(progress, "IN_LOG", 0.01)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", object())
    said = ""
    with progress.shown(given, spark) as display:
        assert (display is not None) == shows
        if display:
            display.started(Pass("forward", 3, 1200))
            for _ in range(2000):
                if "pass 1: forward, length 3, 1,200 candidates" in (
                    said := said + capsys.readouterr().err
                ):
                    break
                time.sleep(0.01)
    assert ("1,200 candidates" in said) == shows
    # On a screen the line is wiped at the end, and a log gets whole lines.
    assert (said + capsys.readouterr().err)[-1:] == shows * ("\r" if place == "notebook" else "\n")


def test_python_lists_the_passes_as_the_command_does(example, capsys):
    mine(example, **EXAMPLE_COLUMNS, min_support="30%", links=False, progress=True)
    lines = capsys.readouterr().err.splitlines()
    assert (lines[0].split()[0], lines[-1].split()[0]) == ("sort", "maximal")
