"""What a command may spend."""

import asyncio
import math

# A run with less than this would end at its first request, and prove nothing.
SMALLEST_CAP = 0.01


class Budget:
    """Each paid item reserves its cap before it starts, so parallel ones can't overspend together."""

    def __init__(self, per_item: float, total: float | None = None) -> None:
        self.per_item, self.total = per_item, total
        self.spent = 0.0
        self.is_exact = True
        """False once an item of unknown cost has been counted in full."""
        self._reserved: list[float] = []
        self._settled = asyncio.Event()

    def most(self, items: int) -> float:
        return min(items * self.per_item, math.inf if self.total is None else self.total)

    async def reserve(self) -> float | None:
        """The item's cap, or None if the budget is spent. It waits for items in flight rather than cut a cap."""
        while self._reserved and self._left() < self.per_item:
            self._settled.clear()
            await self._settled.wait()
        cap = min(self.per_item, self._left())
        if cap <= 0 or (self.spent and cap < min(SMALLEST_CAP, self.per_item)):
            return None
        self._reserved.append(cap)
        return cap

    def settle(self, cap: float, cost: float | None) -> None:
        self._reserved.remove(cap)
        self.spent += cap if cost is None else cost
        self.is_exact &= cost is not None
        self._settled.set()

    def _left(self) -> float:
        return math.inf if self.total is None else self.total - self.spent - sum(self._reserved)
