"""Print the tables of docs/performance.md."""

import argparse
import os
from pathlib import Path

from bench import features, growth, large, lists, paper, peers, placebos, scale
from bench.workloads import Places
from spark_seqpat.cli.spark_start import spark_session

IN_ONE_SESSION = {
    "peers": peers.against_peers,
    "growth": growth.growth,
    "features": features.features,
    "lists": lists.backtest,
    "placebos": placebos.placebos,
    "support": paper.falling_support,
    "customers": paper.more_customers,
}
AS_COMMANDS = {
    "mllib": large.against_mllib,
    "large": large.large_logs,
    "cluster": large.on_a_cluster,
    "connect": large.through_connect,
    "scale": scale.scale,
    "limits": scale.limits,
}
SECTIONS = [*AS_COMMANDS, *IN_ONE_SESSION]

parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
parser.add_argument(
    "--only", default="", help="in mllib, large and peers, only logs with this in their name"
)
parser.add_argument("--spmf-jar", type=Path, help="also time SPMF's three miners")
parser.add_argument("--spmf-seconds", type=int, default=120, help="stop SPMF after this long")
parser.add_argument("--out", type=Path, default=Path("build/benchmark"), help="for data and plots")
given = parser.parse_args()
sections = given.sections or SECTIONS
if unknown := set(sections) - set(SECTIONS):
    parser.error(f"there is no section {unknown.pop()}")
if not (os.environ.get("SEQPAT_DATA") and os.environ.get("SEQPAT_JOURNEY")):
    parser.error("set SEQPAT_DATA and SEQPAT_JOURNEY, as docs/performance.md describes")

given.out.mkdir(parents=True, exist_ok=True)
data, journey = (Path(os.environ[name]).resolve() for name in ("SEQPAT_DATA", "SEQPAT_JOURNEY"))
places = Places(data, journey, given.spmf_jar, given.out.resolve(), given.only, given.spmf_seconds)
for name in filter(AS_COMMANDS.__contains__, sections):
    AS_COMMANDS[name](places)
if warm := [name for name in sections if name in IN_ONE_SESSION]:
    with spark_session(None, {}, verbose=False) as spark:
        for name in warm:
            IN_ONE_SESSION[name](spark, places)
