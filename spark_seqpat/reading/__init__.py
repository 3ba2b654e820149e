"""From files to a DataFrame, and from a DataFrame to the rows that the sort phase takes."""
