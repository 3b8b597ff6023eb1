"""What a command may spend."""

import asyncio
import math

from harness.errors import HarnessError


class Budget:
    """Each paid item reserves its whole cap before it starts, so parallel ones can't overspend together."""

    def __init__(self, per_item: float, total: float | None = None) -> None:
        self.per_item, self.total = per_item, total
        self.spent = 0.0
        self.is_exact = True
        """False once an item of unknown cost has been counted in full."""
        self._reserved: list[float] = []
        self._settled = asyncio.Event()

    def most(self, items: int) -> float:
        return min(items * self.per_item, math.inf if self.total is None else self.total)

    def require_one_run(self) -> None:
        if not self._covers(self.per_item):
            raise HarnessError(
                f"a budget of ${self.total:g} is less than the ${self.per_item:g} that one run may cost, so nothing "
                "was spent. Raise it, or lower `record.run_budget` in harness.yaml."
            )

    async def reserve(self, cap: float | None = None) -> float | None:
        """Sets aside `cap`, or else that of an item. None if less is left, once the items in flight have ended."""
        cap = self.per_item if cap is None else cap
        while self._reserved and not self._covers(cap):
            self._settled.clear()
            await self._settled.wait()
        if not self._covers(cap):
            return None
        self._reserved.append(cap)
        return cap

    def settle(self, cap: float, cost: float | None) -> None:
        self._reserved.remove(cap)
        self.spent += cap if cost is None else cost
        self.is_exact &= cost is not None
        self._settled.set()

    def _covers(self, cap: float) -> bool:
        return self.total is None or round(self.total - self.spent - sum(self._reserved) - cap, 9) >= 0
