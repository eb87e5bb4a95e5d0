"""`swarm hook`, which an agent CLI runs around every tool call. What it imports, every call pays for."""
