"""A made-up fleet for `swarm demo --ui`, in a home of its own that goes when the demo ends."""

from swarm_orchestrator.operations.sample.home import sample_fleet

__all__ = ["sample_fleet"]
