"""`--config FILE.toml`: every option under its flag's name. Flags win."""

from __future__ import annotations

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any, cast

import click

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.naming import refuse_unknown

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# A flag for one of these also overrides the file's value for the other.
_RIVALS = {"min_support": "min_count", "min_count": "min_support"}


def with_config(options: dict[str, Any], takes: Collection[str] | None = None) -> dict[str, Any]:
    """Return the command's options, with those that were not given taken from the file.

    One file may serve every command. This one `takes` only some of its keys, or else all that it
    has, and passes over those that belong to mining.
    """
    # A scheduler's template leaves a flag empty where it has no value for it.
    options = {name: None if value == "" else value for name, value in options.items()}
    if "time" in options:
        options["time"] = tuple(filter(None, options["time"]))
    if (path := options.pop("config")) is None:
        return options
    try:
        written = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read --config {path}: {error}") from None
    written = {key.replace("-", "_"): value for key, value in written.items()}
    context = click.get_current_context()
    parameters = {p.name: p for p in context.command.params if p.name in options}
    commands = cast(click.Group, context.find_root().command).commands
    shared = [*commands["mine"].params, *commands["count"].params]
    known = {str(parameter.name) for parameter in [*shared, *parameters.values()]} - {"config"}
    refuse_unknown(written, sorted(known), f"key in {path} named")
    taken = options.keys() if takes is None else options.keys() & set(takes)
    written = {key: value for key, value in written.items() if key in taken}

    given = {name for name, value in options.items() if value not in (None, (), {})}
    for name, value in written.items():
        if isinstance(options[name], dict):
            if not isinstance(value, dict):
                raise UsageError(f"In {path}, {name} is a table: [{name}].")
            options[name] = _flat(value) | options[name]
        elif name not in given and _RIVALS.get(name) not in given:
            values = [str(v) for v in (value if isinstance(value, list) else [value])]
            if isinstance(options[name], tuple):
                options[name] = tuple(values)
            else:
                options[name] = parameters[name].type(",".join(values), parameters[name], context)
    return options


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """TOML reads spark.driver.memory as nested tables."""
    flat: dict[str, str] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat
