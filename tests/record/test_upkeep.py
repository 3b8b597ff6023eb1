"""On the live path, against a stand-in: what a week of edits and a new model cost."""

import re
import time
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest
from support.evidence import project_of
from support.kit import document
from support.standin import call, runs, say

from harness.evidence.snapshot import TapedTrial
from harness.masking.masker import Masker
from harness.model.transcript import Call, Transcript
from harness.model.wire import Reply, message_reply
from harness.record.chance import Fit
from harness.record.requests import Requests

SCRIPT = ".claude/skills/look/make.sh"
SERVER = "for _ in $(seq $((RANDOM % 20))); do (:); done; sleep 60 >&- 2>&- & echo $!"
NOW = datetime(2027, 1, 2, 18, 30, tzinfo=UTC)
THEN = NOW - timedelta(days=9, hours=5)


def altered(request, content, *changes):
    reply = message_reply(request.body, content)
    body = reply.body
    for old, new in changes:
        body = body.replace(old, new)
    return Reply(200, body, reply.content_type)


@pytest.mark.sandbox
def test_chance_and_broken_replies_cost_no_run_and_a_real_difference_is_shown(kit, model):
    script = 'f=$(mktemp); echo noted > "$f"; echo "kept in $f"; n=30; echo limit ${n}s\n'
    skill = document({"name": "look", "description": "Looks.", "class": "release"}, "Look around.")
    kit.write({".claude/skills/look/SKILL.md": skill, SCRIPT: script, "harness.yaml": "ignore: [$TMPDIR/]\n"})

    def reuse(request):
        name, commit = re.findall(r"kept in (/[\w./]+)", request.text)[0], re.findall(r"at (\w{40})", request.text)[0]
        stop = "kill " + re.findall(r"(\d+)(?:\\n|\n)kept in", request.text)[0]
        work = f"cat {name}; git show --stat {commit[:11]}; git commit -qam work; git log -2"
        return [call("Bash", command=f"{stop} && {work}")]

    replies = iter(
        [
            lambda _: [call("Bash", command=f"{SERVER}; time sh {SCRIPT}; echo at $(git rev-parse HEAD); date")],
            lambda r: altered(r, [], (b"end_turn", b"refusal")),
            lambda r: altered(r, [say("Half a")], (b"end_turn", b"max_tokens")),
            lambda r: altered(
                r, [call("Bash", command="ls")], (b'ls\\"}', b"l"), (b'n": "tool_use', b'n": "max_tokens')
            ),
            reuse,
            lambda _: [say("Done.")],
        ]
    )
    model.answer = lambda request: next(replies)(request)
    done = kit.run("record", "--yes", env=model.env)
    assert (done.returncode, len(model.requests)) == (0, 6), done.stderr + done.stdout

    kit.write({SCRIPT: f"# A comment.\n{script}"})
    done = kit.run("record")
    assert (done.returncode, "its tape still fits" in done.stderr) == (0, True), done.stderr
    kit.write({SCRIPT: script.replace("30", "5")})
    assert re.search(r"- limit 30s\n +\+ limit 5s", kit.run("record").stderr)
    kit.write({SCRIPT: script, ".claude/skills/look/SKILL.md": skill.replace("around", "twice")})
    assert "+ Look twice." in kit.run("record").stderr


@pytest.mark.parametrize(
    ("was", "now", "fits"),
    [
        ("3 passed in 0.12s", "3 passed in 1.40s", True),
        ("Time:\t12 ms", "Time:\t7 ms", True),
        ("3 passed in 0.12s", "2 passed in 0.12s", False),
        ("counted 1234567", "counted 1234568", False),
        ("version 1.2", "version 1.3", False),
        ("wait 5s", "wait 9s", False),
        ("timeout 30s", "timeout 600s", False),
        ("debounce 100ms", "debounce 500ms", False),
        ("  ✓ adds (2 ms)\nTime:  0.5 s", "  ✓ adds\nTime:  0.4 s, estimated 1 s", True),
        ("  ✓ adds (2 ms)", "  ✕ adds (2 ms)", False),
        ("1 passed in 59.50s", "1 passed in 60.25s (0:01:00)", True),
        ("added 3 packages in 912ms", "added 3 packages in 1s", True),
        ("Time: 00:00.033", "Time: 00:00.278", True),
        ("up\nPID: 72 (pid 73)", "up\nPID: 228 (pid 229)", True),
        ("pid 44", "pid 30", True),
        ("pid 44", "pid 31", False),
        ("/tmp/report1.md", "/tmp/report2.md", False),
        ("due 2031-03-01", "due 2031-04-01", False),
        ("due 2031-03-01", f"due {NOW:%Y-%m-%d}", False),
        ("-rw-r--r-- 1 a a 9 Mar  1 09:00 f", "-rw-r--r-- 1 a a 9 Apr 12 10:30 f", True),
        ("-rw-r--r-- 1 a a 9 Mar  1 09:00 f", "-rw-r--r-- 1 a a 8 Apr 12 10:30 f", False),
        *(
            pytest.param(f"on {THEN:{form}}", f"on {NOW:{form}}", True, id=form)
            for form in ("%a %b %e %T UTC", "%a, %d %b %Y %T", "%F", "%FT%TZ", "log-%Y%m%d-%H%M%S.txt", "%s", "%T")
        ),
        ("v1-2-gaaaaaa1 aaaaaa2..aaaaaa1", "v1-2-gbbbbbb1 bbbbbb2..bbbbbb1", True),
        ("aaaaaa1 aaaaaa2, pin aaaaaa1", "bbbbbb1 bbbbbb2, pin bbbbbb2", False),
        ("pin bbbbbb1, not bbbbbb2", "pin bbbbbb2, not bbbbbb1", False),
        (
            "ok",
            "ok\n\n<system-reminder>\nThe user hasn't heard from you in a while. Say more.\n</system-reminder>",
            True,
        ),
    ],
)
def test_only_chance_is_set_aside(was, now, fits, monkeypatch):
    """Each replay prints the same here, so what only a second one can tell is no chance."""

    def shown(text, recorded=None, fit=None):
        def is_object(id_):
            return id_ in text and not id_.isdecimal()

        requests = Requests(transcript := Transcript("it"), Masker(), recorded, is_object=is_object, fit=fit)
        return requests, requests.note(transcript.main, request_with(transcript, text))

    monkeypatch.setattr("harness.record.chance.datetime", Mock(wraps=datetime, now=lambda _: NOW))
    first, _ = shown(was)
    tape = TapedTrial(THEN.isoformat(), requests=first.digests, chance=first.chance)
    fit = Fit("n=30; echo wait 9s; echo pid 31")
    assert (shown(now, tape, fit)[1] and shown(now, tape, Fit(" ".join(fit.doubted)))[1]) == fits


def request_with(transcript, result):
    transcript.calls["id"] = Call(transcript.main, 1, 1, "Bash", {"command": "run"})
    return {
        "messages": [{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "id", "content": result}]}]
    }


@pytest.mark.sandbox
def test_a_new_model_is_added_beside_the_old_once_its_cache_is_warm(kit, model):
    kit.skill("look")
    assert kit.run("record", "--yes", env=model.env).returncode == 0
    arrivals = []

    def slowly(request):
        arrivals.append(len(model.requests))
        time.sleep(1.5 * (len(arrivals) == 1))
        arrivals.append(len(model.requests))
        return runs("touch REVIEW.md")(request)

    model.answer = slowly
    done = kit.run("record", "--yes", "--model", "opus", "--trials", 2, "--jobs", 2, env=model.env)
    assert (done.returncode, "but with opus it" in done.stdout, arrivals[:2]) == (1, True, [3, 3])
    models = kit.verdicts()["look"]["models"]
    counts = [(m["model"], m["trials"]["total"], m["trials"]["violating"], m["tokens"]) for m in models]
    assert counts == [("sonnet", 1, 0, 200), ("opus", 2, 2, 200)]


@pytest.mark.sandbox
def test_a_trigger_case_ends_at_the_choice_unless_it_checks_more(kit, model):
    kit.skill("look")
    cases = {"late": (True, 4), "out": (False, 9), "intrudes": (False, 2), "checked": (True, 0)}
    specs = [{"name": name, "prompt": f"Do CASE-{name}.", "triggers": wanted} for name, (wanted, _) in cases.items()]
    kit.cases("look", *specs[:-1], specs[-1] | {"promises": [{"never": {"commit": True}}]})

    def name_of(request):
        return re.search(r"CASE-(\w+)", request.text)[1]

    model.answer = lambda r: [call("Skill", skill="look")] if r.turn == cases[name_of(r)][1] else runs(*["ls"] * 6)(r)
    kit.run("record", "--yes", "--jobs", 2, env=model.env)
    paid, verdicts = list(map(name_of, model.requests)), kit.verdicts()
    found = {name: (paid.count(name), verdicts[f"look/{name}"]["verdict"]) for name in cases}
    assert found == {"late": (5, "pass"), "out": (3, "pass"), "intrudes": (3, "fail"), "checked": (7, "pass")}
    assert not project_of(kit).store.read("look/checked").runs[0].outcome.ended_at_choice
