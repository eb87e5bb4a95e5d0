"""Token, cost and time limits that all of a run's model calls share."""

import bisect
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.ledger import Ledger
from swarm_orchestrator.base.money import MICROS_PER_DOLLAR
from swarm_orchestrator.base.pause import Pause
from swarm_orchestrator.models.prices import Pricing
from swarm_orchestrator.models.protocol import BudgetExhausted, Usage

SMALLEST_USEFUL_OUTPUT = 256
POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Reservation:
    """The most that one call can spend."""

    input_tokens: int
    output_tokens: int
    cost_micros: int


class Budget:
    """A limit of None is no limit. The clock starts when the budget is made."""

    def __init__(
        self, max_tokens: int | None = None, max_cost_micros: int | None = None, max_wall_seconds: float | None = None
    ) -> None:
        self.max_tokens = max_tokens
        self.max_cost_micros = max_cost_micros
        self.max_wall_seconds = max_wall_seconds
        self.pause: Pause | None = None
        """The clock stands still while workers wait for it."""
        self.outer_limit: Callable[[], str | None] = lambda: None
        """Why a limit that other runs share allows no more."""
        self._started = self._stopped_until = time.monotonic()
        self._spent = Usage()
        self._known_cost_micros = 0
        self._every_price_known = True
        self._in_flight: list[Reservation] = []
        self._settled = threading.Condition()
        self._ledger: Ledger | None = None

    def keep_in(self, ledger: Ledger) -> None:
        """Count what `ledger` says that the run has spent already, and add each later call to it."""
        self._ledger = ledger
        for entry in ledger.entries:
            self._count(Usage(**entry["usage"]), entry["cost_micros"])

    def _count(self, usage: Usage, cost_micros: int | None) -> None:
        self._spent += usage
        self._known_cost_micros += cost_micros or 0
        self._every_price_known &= cost_micros is not None

    @property
    def spent(self) -> Usage:
        return self._spent

    @property
    def cost_micros(self) -> int | None:
        with self._settled:
            return self._known_cost_micros if self._every_price_known else None

    def seconds_left(self) -> float | None:
        if self.max_wall_seconds is None:
            return None
        paused = self.pause.seconds if self.pause else 0
        return max(0.0, self._started + paused + self.max_wall_seconds - time.monotonic())

    @property
    def is_paused(self) -> bool:
        return self.pause is not None and self.pause.is_asked

    def wait_while_paused(self, cancellation: Cancellation) -> None:
        if self.pause:
            self.pause.wait(cancellation)

    @contextmanager
    def clock_stopped(self) -> Iterator[None]:
        """For as long as a person is waited for."""
        began = time.monotonic()
        try:
            yield
        finally:
            with self._settled:
                self._started += time.monotonic() - max(began, self._stopped_until)
                self._stopped_until = time.monotonic()

    def check_time(self, needed_seconds: float = 0) -> None:
        left = self.seconds_left()
        if left is not None and left <= needed_seconds:
            cause = f"cannot cover a wait of {needed_seconds:.0f} s for the model" if needed_seconds else "ran out"
            raise BudgetExhausted(f"The time budget {cause}; raise --max-wall-minutes.")

    def reserve(
        self, input_tokens: int, output_tokens: int, pricing: Pricing, cancellation: Cancellation
    ) -> Reservation:
        """Set aside a call's worst case, with its output lowered to fit. Every reservation must be settled."""

        def worst_case(output: int) -> Reservation:
            if self.max_cost_micros is None:
                return Reservation(input_tokens, output, 0)
            plain = Usage(input_tokens, output)
            costs = [pricing(usage) or 0 for usage in (plain, replace(plain, cache_write_tokens=input_tokens))]
            return Reservation(input_tokens, output, max(costs))

        if objection := self.outer_limit():
            raise BudgetExhausted(objection)
        with self._settled:
            wanted = worst_case(output_tokens)
            while True:
                cancellation.check()
                self.check_time()
                if not (self._in_flight and self._shortfall(wanted)):
                    break
                # Calls in flight usually hand most of their reservation back.
                self._settled.wait(POLL_SECONDS)
            if self._shortfall(wanted):
                outputs = range(min(SMALLEST_USEFUL_OUTPUT, output_tokens), output_tokens + 1)
                if shortfall := self._shortfall(worst_case(outputs[0])):
                    raise BudgetExhausted(shortfall)
                fitting = bisect.bisect(outputs, False, key=lambda output: bool(self._shortfall(worst_case(output))))
                wanted = worst_case(outputs[fitting - 1])
            self._in_flight.append(wanted)
            return wanted

    def settle(self, reservation: Reservation, usage: Usage, cost_micros: int | None) -> None:
        with self._settled:
            self._in_flight.remove(reservation)
            self.charge(usage, cost_micros)

    def charge(self, usage: Usage, cost_micros: int | None) -> None:
        """An agent's calls are only heard of afterwards, so nothing can be reserved for them."""
        with self._settled:
            self._count(usage, cost_micros)
            self._settled.notify_all()
        if self._ledger:
            self._ledger.add(usage=asdict(usage), cost_micros=cost_micros)

    def exhaustion(self) -> str | None:
        """Why nothing more may be spent."""
        try:
            self.check_time()
        except BudgetExhausted as error:
            return str(error)
        with self._settled:
            shortfall = self._shortfall(Reservation(0, 1, 1))
        return shortfall or self.outer_limit()

    def _shortfall(self, wanted: Reservation) -> str | None:
        """Why `wanted` does not fit beside what is spent and in flight."""
        held = [*self._in_flight, wanted]
        tokens = self._spent.total_tokens + sum(each.input_tokens + each.output_tokens for each in held)
        if self.max_tokens is not None and tokens > self.max_tokens:
            return (
                f"The token budget cannot cover another model call ({self._spent.total_tokens:,} of "
                f"{self.max_tokens:,} spent); raise --max-tokens."
            )
        cost = self._known_cost_micros + sum(each.cost_micros for each in held)
        if self.max_cost_micros is not None and cost > self.max_cost_micros:
            spent, limit = (micros / MICROS_PER_DOLLAR for micros in (self._known_cost_micros, self.max_cost_micros))
            return (
                f"The cost budget cannot cover another model call (${spent:.4f} of ${limit:.4f} spent); "
                "raise --max-cost."
            )
        return None
