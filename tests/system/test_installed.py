import os
import shutil
import sys
import sysconfig

import pytest

from commands import flags, run
from logs import EXAMPLE, EXAMPLE_COLUMNS, ROOT
from spark_seqpat.kernels import machine_code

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
    # The kernels are the checkout's, so their machine code serves as the user's cache.
    (tmp_path / "spark-seqpat").symlink_to(machine_code.shipped_folder())
    here["env"]["XDG_CACHE_HOME"] = str(tmp_path)
    assert str(packages) in run(python.with_name("seqpat"), "compile", **here).stderr
    assert len([*packages.glob(f"spark_seqpat/kernels/{machine_code.FOLDER}/*")]) > 30
    del here["env"]["XDG_CACHE_HOME"]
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
