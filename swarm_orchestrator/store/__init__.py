"""The one SQLite database, which holds what is true across runs."""
