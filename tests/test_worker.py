import importlib
import sys
from zipfile import ZipFile
from zipimport import zipimporter

from spark_seqpat.engines.worker import speed_up_worker


def test_a_sped_up_worker_has_no_archive_to_reread_and_still_imports_from_one(
    tmp_path, monkeypatch
):
    with ZipFile(tmp_path / "shipped.zip", "w") as archive:
        for name in "__init__", "first", "second":
            archive.writestr(f"shipped/{name}.py", f"name = {name!r}")
    monkeypatch.syspath_prepend(tmp_path / "shipped.zip")

    def has_archives():
        return any(isinstance(found, zipimporter) for found in sys.path_importer_cache.values())

    for name in "first", "second":
        assert importlib.import_module(f"shipped.{name}").name == name
        assert has_archives()
        speed_up_worker("a task")
        assert not has_archives()
