"""The values that every layer shares: settings, times, array layouts, tables and errors."""
