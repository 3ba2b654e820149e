import gc
import os
import shutil
import signal
from itertools import count

import pytest

from logs import ROOT, answer
from spark_seqpat import InputError
from spark_seqpat.engines.files import Files
from spark_seqpat.results.folder import read_folder
from spark_seqpat.results.publish import claim, save_result


def save(files, tables, path, overwrite):
    claim(files, str(path), overwrite)
    save_result(files, tables, "report", str(path))


def killed_at(step, files, *arguments):
    """Save in a forked process that gets SIGKILL before its n-th change to the file system."""
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        assert status in (0, signal.SIGKILL)
        return bool(status)
    steps, code = count(), 1

    def fatal(change):
        def maybe(*given):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return change(*given)

        return maybe

    try:
        # The child shares the parent's connection to the JVM, and must not free its objects.
        gc.disable()
        for name in "touch", "upload", "move", "delete":
            setattr(files, name, fatal(getattr(files, name)))
        save(files, *arguments)
        code = 0
    finally:
        os._exit(code)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("overwrite", [False, True])
def test_after_a_kill_at_any_step_the_same_save_succeeds(spark, saved, tmp_path, overwrite):
    files, new = Files(spark), read_folder(ROOT / "tests" / "stored" / "format-1")
    old, states = answer(read_folder(saved)), []
    for step in count():
        path = tmp_path / str(step)
        if overwrite:
            shutil.copytree(saved, path)
        if not killed_at(step, files, new, path, overwrite):
            break
        try:
            assert answer(read_folder(path)) == old
            states.append("old")
        except InputError as error:
            states.append("none" if "no manifest.json" in str(error) else str(error))
        save(files, new, path, overwrite)
        assert read_folder(path) == new
        assert not (path / "_staging").exists()
    untouched = 4 if overwrite else 0
    assert len(states) > 12
    assert states == ["old"] * untouched + ["none"] * (len(states) - untouched)
