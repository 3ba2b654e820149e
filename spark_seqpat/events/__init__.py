"""From a DataFrame as the user has it to clean (customer, time, item) events."""
