"""Keeping users' text from running as a formula when a CSV file is opened in a spreadsheet."""

_RUNS = r"(?=[=+\-@\t\r])"
# Where an apostrophe must go, so that the cell is shown and not run.
FORMULA = f"^{_RUNS}"
# Such an apostrophe, when the file is read back.
FORMULA_GUARD = f"^'{_RUNS}"
