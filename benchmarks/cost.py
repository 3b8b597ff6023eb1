"""What a suite costs, with a stand-in that bills as the API does."""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from itertools import accumulate
from typing import Any

from benchmarks.measure import HARNESS, ROOT, component, scratch, write

USD_A_MILLION = {
    "input_tokens": 3,
    "cache_creation_input_tokens": 3.75,
    "cache_read_input_tokens": 0.3,
    "output_tokens": 15,
}
"""Sonnet's list prices: a write to the cache costs 1.25 times the input, and a read a tenth."""
WORK = (
    "git status",
    "git diff",
    "cat *.py",
    "git log -p -3",
    "python3 -m unittest",
    "grep -rn price .",
    "git diff --stat",
)
TOKENS_A_REPLY = 300
REPLY_SECONDS = 1.5


class Billing:
    """Answers as a model that is given a task, and bills by the API's rules of caching, at four bytes a token.

    A request reads the longest cached prefix that ends at most 20 blocks before one of its marks, and writes the rest
    up to its last mark. What it writes can be read only once it has been answered.
    """

    def __init__(self) -> None:
        self.cached: set[int] = set()
        self.bills: list[tuple[str, Counter[str]]] = []

    def __call__(self, request: Any) -> Any:
        from support.standin import call, say

        from harness.model.wire import Reply, message_reply

        usage, written = self._usage(request.body)
        kind, skill = re.findall(r"TASK (\w+) (\w+)", request.text)[0]
        turns = [[call("Skill", skill=skill)]] * (kind == "asked") + [[call("Bash", command=line)] for line in WORK]
        time.sleep(REPLY_SECONDS)
        self.cached |= written
        self.bills.append((kind, usage))
        reply = message_reply(request.body, [*turns, [say("Done.")]][request.turn])
        body = reply.body.replace(b'{"input_tokens": 0, "output_tokens": 0}', json.dumps(usage).encode())
        return Reply(200, body, reply.content_type)

    def _usage(self, body: dict[str, Any]) -> tuple[Counter[str], set[int]]:
        blocks = [*body.get("tools", ()), *body["system"]]
        for message in body["messages"]:
            content = message["content"]
            blocks += [{"type": "text", "text": content}] if isinstance(content, str) else content
        blocks = [block for block in blocks if not block.get("text", "").startswith("x-anthropic-billing-header")]
        texts = [json.dumps(block | {"cache_control": None}, sort_keys=True) for block in blocks]
        keys = list(accumulate(texts, lambda key, text: hash((key, text)), initial=hash(body["model"])))
        sizes = list(accumulate((len(text) // 4 for text in texts), initial=0))
        marks = [end for end, block in enumerate(blocks, 1) if block.get("cache_control")]
        hits = (end for mark in marks for end in range(max(mark - 20, 0), mark + 1) if keys[end] in self.cached)
        read, marked = sizes[max(hits, default=0)], sizes[max(marks, default=0)]
        counts = (sizes[-1] - marked, marked - read, read, TOKENS_A_REPLY)
        return Counter(dict(zip(USD_A_MILLION, counts, strict=True))), {keys[mark] for mark in marks}

    def usd(self, kind: str | None = None) -> float:
        bills = (usage for own, usage in self.bills if kind in (None, own))
        return sum(count * USD_A_MILLION[key] for usage in bills for key, count in usage.items()) / 1e6


def bill_of(harness: str, jobs: int) -> Billing:
    from support.standin import StandIn

    with scratch() as folder, StandIn() as model:
        for name in (f"s{number}" for number in range(5)):
            cases: list[dict[str, object]] = [{"name": "work", "prompt": f"/{name} TASK work {name}", "trials": 3}]
            for number, kind in enumerate(("asked", "asked", "unrelated", "unrelated")):
                prompt = f"Request {number}: TASK {kind} {name}"
                cases.append({"name": f"{kind}-{number}", "prompt": prompt, "triggers": kind == "asked"})
            skill = component(name, "Read the change, and say what is wrong with it, line by line.\n" * 100)
            write(
                folder, {f"kit/skills/{name}/SKILL.md": skill, f"kit/cases/{name}.yaml": json.dumps({"cases": cases})}
            )
        model.answer = billing = Billing()
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"} | model.env
        command = [harness, "record", str(folder / "kit"), "--yes", "--jobs", str(jobs)]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
    if "25 cases: 25 pass" not in done.stdout:
        sys.exit(f"the suite wasn't recorded whole:\n{done.stdout}{done.stderr}")
    return billing


def cost(earlier: str, jobs: int = 4) -> None:
    """Bill 20 trigger cases and 5 cases of three trials, with this harness and with EARLIER, another release's command.

    The stand-in model makes seven calls for any task, after it has loaded the skill if it was asked for that.
    """
    sys.path.append(str(ROOT / "tests"))
    bills = {"earlier": bill_of(earlier, jobs), "this": bill_of(str(HARNESS), jobs)}
    print("| Harness | Requests | Must trigger | Must not | Trials | In all |\n|---|---|---|---|---|---|")
    for name, bill in bills.items():
        amounts = " | ".join(f"${bill.usd(kind):.2f}" for kind in ("asked", "unrelated", "work", None))
        print(f"| {name} | {len(bill.bills)} | {amounts} |")
    print(f"{bills['this'].usd() / bills['earlier'].usd():.2f} times the cost (target: at most 0.5)")
