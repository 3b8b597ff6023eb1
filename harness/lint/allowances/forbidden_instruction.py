"""The text tells the model to do what the class forbids: to write, delete, stage, commit, push or publish.

It reads commands, in code spans and shell blocks, and orders in plain English. It passes over prohibitions,
descriptions, examples, comments, and commands that are printed for the user. The git commands and outside programs
in the text of a spawned agent with a shell count too. In a reference file, it also passes over tables, shell blocks
that no order introduces, and notes on how to keep the skill's own files up to date.

Before, in an authoring skill:

    When the notes are written, run `git commit -am notes`.

After:

    When the notes are written, print `git commit -am notes` for the user to run.
"""

from collections.abc import Callable
from functools import cache

from harness.lint.allowances._held import DELETE, WRITE, HeldText, held, source_of
from harness.lint.allowances._instructions import Instruction, instructions_in
from harness.lint.allowances._spawning import reached
from harness.lint.rule import Problem, Problems, Severity, Subject
from harness.shell.programs import Programs
from harness.toolkit.tree import Document

SEVERITY = Severity.WARNING


def check(subject: Subject) -> Problems:
    programs = Programs(subject.toolkit.config.programs)
    read = cache(lambda document: list(instructions_in(document, programs)))
    for holder in held(subject):
        for document in subject.texts_of(holder.component):
            orders = read(document)
            if document is not holder.component.document:
                own = subject.graph.file_names(holder.component)
                orders = [found for found in orders if not found.is_listed and found.act.path not in own]
            for line, (_, what, act, command, _) in _forbidden(holder, document, orders).items():
                remedy = holder.remedy("Remove it, or leave it to the user", *act.keys)
                message = f"This says to {what}, but {holder.against(act)}."
                yield Problem(document.path, line, message, remedy, words=[command, act.path or ""])
        yield from _in_agents(holder, read)


def _in_agents(holder: HeldText, read: Callable[[Document], list[Instruction]]) -> Problems:
    """What an agent writes is a matter for `agent-can-write`."""
    for first, spawn in reached(holder.subject, holder.component):
        if (agent := spawn.agent) and source_of(agent, "Bash"):
            beyond_files = [found for found in read(agent.document) if found.act.keys not in (WRITE.keys, DELETE.keys)]
            for line, (_, what, act, *_) in list(_forbidden(holder, agent.document, beyond_files).items())[:1]:
                message = f"{agent.path} tells `{agent.name}` to {what}, but {holder.against(act)}."
                remedy = holder.remedy(f"Remove that from line {line} there, or spawn another agent", *act.keys)
                yield Problem(first.document.path, first.line, message, remedy, words=[agent.name])


def _forbidden(holder: HeldText, document: Document, instructions: list[Instruction]) -> dict[int, Instruction]:
    """One a line."""
    by_line: dict[int, Instruction] = {}
    for instruction in instructions:
        if holder.forbids(instruction.act):
            by_line.setdefault(document.line_at(instruction.offset), instruction)
    return by_line
