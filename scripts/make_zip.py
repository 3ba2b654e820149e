"""Write the package as a zip for --py-files, in which nothing is left to compile.

Usage: make_zip.py FILE. The kernels are compiled for this Python, its Numba and this processor.
"""

import py_compile
import sys
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import spark_seqpat
from spark_seqpat.api.rehearsal import rehearse
from spark_seqpat.kernels import machine_code

package = Path(spark_seqpat.__file__).parent
rehearse()
with ZipFile(sys.argv[1], "w", ZIP_DEFLATED) as archive, tempfile.TemporaryDirectory() as scratch:
    for file in sorted(package.rglob("*")):
        if "__pycache__" in file.parts:
            continue
        name = file.relative_to(package.parent)
        archive.write(file, name)
        if file.suffix == ".py":
            # Python cannot write its bytecode into a zip, so every worker would compile the source.
            unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
            bytecode = f"{scratch}/bytecode"
            py_compile.compile(str(file), bytecode, str(name), True, invalidation_mode=unchecked)
            archive.write(bytecode, f"{name}c")
    for kernel, content in sorted(machine_code.in_use.items()):
        archive.writestr(f"spark_seqpat/kernels/{machine_code.FOLDER}/{kernel}", content)
