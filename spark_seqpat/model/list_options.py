"""The options that shape a weekly list. `predict` and `evaluate` both take them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.lookup import Listed
from spark_seqpat.model.naming import option
from spark_seqpat.model.options import Group, Options, declare

_switch = partial(declare, None, group=Group.LIST, default=False)


@dataclass(frozen=True)
class ListOptions(Options):
    top: int = declare("N", "The number of items for each customer.", Group.LIST, default=10)
    new_only: bool = _switch("Leave out what the customer has bought.", opposite="--any-item")
    due_only: bool = _switch("Leave out what is outside its usual wait.", opposite="--any-time")
    items: Iterable[object] | None = declare(
        "ITEMS",
        "The products on offer: a list, or on the command line names with commas between.",
        Group.LIST,
    )
    new_category: bool = _switch("Leave out the categories bought.", opposite="--any-category")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.items is not None and not isinstance(self.items, Listed):
            names = [self.items] if isinstance(self.items, str | int) else self.items
            object.__setattr__(self, "items", tuple(names))

    def check(self, has_taxonomy: bool) -> None:
        if self.new_category and not has_taxonomy:
            raise UsageError(
                f"{option('new_category', True)} needs a log mined with a {option('taxonomy')}."
            )
