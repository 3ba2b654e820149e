import os
import shutil
import sys
import sysconfig

import pytest

from commands import flags, run
from logs import EXAMPLE, EXAMPLE_COLUMNS, ROOT

pytestmark = pytest.mark.system


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_it_mines(tmp_path, source):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    # Borrow the dependencies. The checkout stays out of sight, as .pth files do not nest.
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        copy = shutil.copytree(
            ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "build", "dist")
        )
        run(python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, copy)
        (requirement,) = tmp_path.glob("*.whl")
    run(python, "-m", "pip", "install", "--no-deps", "--ignore-installed", requirement)

    here = {"cwd": tmp_path, "env": {k: v for k, v in os.environ.items() if k != "PYSPARK_PYTHON"}}
    assert (
        str(packages)
        in run(python, "-c", "import spark_seqpat; print(spark_seqpat)", **here).stdout
    )
    options = flags(**EXAMPLE_COLUMNS, min_support="15%", output="result")
    assert (
        "foundation → walls → roof"
        in run(python.with_name("seqpat"), "mine", EXAMPLE, *options, **here).stdout
    )
    assert "function drawFlow" in (tmp_path / "result" / "report.html").read_text()
