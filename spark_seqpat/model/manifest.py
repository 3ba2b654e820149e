"""What a result records about its run. docs/output.md describes the fields."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from spark_seqpat.model.account import Account
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.passes import Pass
from spark_seqpat.model.settings import Settings

FORMAT_VERSION = 3


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format_version: int = FORMAT_VERSION
    version: str
    created: str
    settings: Settings
    algorithm: str
    changed_course: str | None = None
    kind: str
    clock: Clock
    period: list[str]
    rows: Account
    customers: int
    min_count: int
    chosen_support: str | None = None
    link_min_count: int | None = None
    passes: list[Pass]
    skipped_lengths: list[int]
    resumed_passes: int
    patterns: int
    rules: int | None
    links: int | None = None
    items_without_group: int | None
    input: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    readings: dict[str, str] = field(default_factory=dict)
    item_separator_seen: str | None = None
    not_read: list[str] = field(default_factory=list)
    largest_customer_rows: int | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Manifest:
        """Raises KeyError, TypeError or ValueError if this is not a whole manifest."""
        typed: dict[str, Any] = {
            # Format 1 knows no links.
            "settings": Settings.of({"links": False} | stored["settings"]),
            "clock": Clock(**stored["clock"]),
            "rows": Account.from_json(stored["rows"]),
            "passes": [Pass(**step) for step in stored["passes"]],
        }
        return cls(**{f.name: stored[f.name] for f in fields(cls) if f.name in stored} | typed)

    def as_json(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self)} | {
            "settings": self.settings.as_json(),
            "clock": asdict(self.clock),
            "rows": self.rows.as_json(),
            "passes": [asdict(step) for step in self.passes],
        }
