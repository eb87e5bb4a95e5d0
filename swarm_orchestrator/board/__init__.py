"""What agents and people share across runs. Each module owns its tables."""
