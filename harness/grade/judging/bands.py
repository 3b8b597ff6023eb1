"""The axes of the scorecard that take a reading. Changing a text makes the stored judgements stale."""

BANDS = {
    "skill": {
        "S3": (
            "Behaviour. Would following these instructions in the typical case give what the skill promises? "
            "5: nothing to guess, clear points to stop, no loopholes. 4: one step relies on something unsaid. "
            "3: several steps are vague. 2: steps conflict, or a failure that it mentions isn't handled. "
            "1: it has goals but no steps. 0: it would produce the wrong thing."
        ),
        "S6": (
            "Fit. Beside its siblings' descriptions, does the skill have a job of its own? "
            "5: one needed job, shared with none. 4: a slight overlap, which exclusions settle. "
            "3: some request could go to it or to a sibling. 2: it mostly repeats a sibling. "
            "1: it repeats a sibling and excludes nothing. 0: a sibling covers it whole, or no request leads to it."
        ),
    },
    "agent": {
        "A1": (
            "Role. Beside its siblings' descriptions, how clear are the agent's bounds? "
            "5: one job of its own, which a sentence states. 4: the description claims more than the body does. "
            "3: it overlaps one sibling. 2: two agents would take the same kind of work. "
            "1: only examples show its scope. 0: it is redundant, or has no bounds."
        ),
        "A6": (
            "Prompt. How well does the body instruct? "
            "5: a clear persona, likely excuses answered, nothing vague. 4: one vague phrase. "
            "3: a clear role with no guardrails. 2: a general helper. 1: it contradicts itself. 0: it gives no role."
        ),
    },
}
