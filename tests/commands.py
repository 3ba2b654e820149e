"""Running `seqpat`, in this process or in one of its own."""

import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent


def flags(**options):
    """Keywords as command-line arguments."""
    spelt = []
    for name, value in options.items():
        spelt += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
    return spelt


def run(*arguments, check=True, **how):
    done = subprocess.run(
        list(map(str, arguments)), capture_output=True, text=True, timeout=900, **how
    )
    assert done.returncode == 0 or not check, (done.stdout + done.stderr)[-4000:]
    return done


def seqpat(*arguments, **how):
    return run(BIN / "seqpat", *arguments, **how)
