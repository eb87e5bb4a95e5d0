"""Errors that reach the user as one sentence and an exit code."""


class SwarmError(Exception):
    """Something outside the user's request kept Swarm from judging. The message names the cause and the next step."""

    exit_code = 4


class UsageError(SwarmError):
    """A mistake in the command line, the config or the patch."""

    exit_code = 2


class BadEvidence(SwarmError):
    """A bundle that is invalid, or is not from the pinned signer."""

    exit_code = 5


class ClusterDown(SwarmError):
    """It says nothing of the change, so it halts the run where a gate that cannot run would end it."""


class Cancelled(SwarmError):
    exit_code = 130

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)
