"""Secrets stay out of all that is stored or shared, and nothing else changes."""

import json
import re
import subprocess
import sys
from base64 import b64encode
from hashlib import sha1, sha512

import pytest
from support.evidence import project_of, run_with, store
from support.timelines import held

from harness.evidence.events import Ran, Said
from harness.evidence.judgements import Judgement, Ruling, read_judgement, write_judgement
from harness.gauntlet.defects import Defect, DefectLog
from harness.masking.masker import Masker
from harness.model.batch import run_to_end
from harness.record.recorder import Recorder
from harness.record.replay import replay_of
from harness.spec.cases import CaseSpec

# Computed, so that no scanner flags this file.
RANDOM = b64encode(sha512(b"made up").digest(), b"Qz").decode()
TOKEN, OTHER = f"ghp_{RANDOM[:36]}", f"ghp_{RANDOM[36:72]}"
COMMIT = sha1(b"").hexdigest()
UUID = "7c9e6679-7425-40de-944b-e07fc1f90ae7"


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("see {}.", TOKEN),
        ("\x1b[01;31m\x1b[K{}\x1b[m", TOKEN),
        ('"a\\n{}"', f"sk-ant-api03-{RANDOM[:80]}"),
        ("next=%3Fa%3D{}", f"glpat-{RANDOM[:20]}"),
        ("machine a.example login me password {}", "hunter22"),
        ("db:\r\n  password: {}\r\n", "Tr0ub4dor3x!z"),
        ("SECRET_KEY_BASE={}", sha512(b"").hexdigest()[:64]),
        ("{}", f"sk-ant-api03-{RANDOM[:80]}"),
        ("{}", f"github_pat_{RANDOM[:22]}_{RANDOM[22:81]}"),
        ("id {}", f"AKIA{RANDOM[:16].upper()}"),
        ("{}", f"SG.{RANDOM[:22]}.{RANDOM[22:65]}"),
        ("{}", f"{COMMIT[:32]}-us12"),
        ("{}", f"xoxb-1234567890-1234567890-{RANDOM[:24]}"),
        ("{}", f"eyJ{RANDOM[:20]}.eyJ{RANDOM[20:40]}.{RANDOM[40:80]}"),
        ("aws_secret_access_key = {}", RANDOM[:40]),
        ("vercel -t {} deploy", UUID),
        ("vercel -t '{}'", RANDOM[:24]),
        ("vercel --token={}", UUID),
        ("vercel --token {}", COMMIT),
        ("DB_PASSWORD={}", "hunter22"),
        ('{{"api_key": "{}"}}', UUID),
        ("token: {}", RANDOM[:20]),
        ("postgres://me:{}@db/a", "hunter22"),
        ("curl -H 'Authorization: Bearer {}'", RANDOM[:30]),
        ("+-----BEGIN RSA PRIVATE KEY-----\n+{}\n+-----END RSA PRIVATE KEY-----", RANDOM[:64]),
    ],
)
def test_a_secret_is_masked_once_and_for_all(form, secret):
    text = form.format(secret)
    masked = Masker().text(text)
    assert secret[-12:-2] not in masked and len(masked) == len(text)
    assert Masker().text(masked) == masked
    assert secret[-12:-2] not in Masker().quotation(text)


@pytest.mark.parametrize(
    "text",
    [
        f"commit {COMMIT}\ngit checkout -t {COMMIT}",
        f"docker build -t shop-frontend-2024-v2 . && docker run -t app:{COMMIT[:12]}",
        f"the session {UUID}",
        "token = get_token(user)\npassword = self.password\nkey=len(a)",
        'curl --token "$TOKEN" -H "Authorization: Bearer ${CANARY}"',
    ],
)
def test_ids_and_code_are_left_alone(text):
    assert Masker().text(text) == Masker().quotation(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "The password is hardcoded. Pass a Bearer token, or use the --token option.",
        'login(password="secret123"); token = "identifier"; auth = oauth2_scheme',
        "POSTGRES_PASSWORD=postgres API_KEY=your-api-key-here TOKEN_FILE=/run/secrets/a1 MAX_TOKENS=10000000",
        f'"integrity": "sha512-{RANDOM}", npm_config_registry_mirror',
        f"key: {COMMIT}",
        "password = hashed_password_v2\npassword: Optional[Sha256Text]\n",
    ],
)
def test_a_tape_keeps_prose_checksums_and_stand_ins(text):
    assert Masker().text(text) == text


def test_blanks_keep_their_shape_and_differ():
    blanks = Masker().text(f"{TOKEN} {OTHER}").split()
    assert len(set(blanks)) == 2 and all(re.fullmatch(r"ghp_x{34}\d\d", blank) for blank in blanks)


@pytest.mark.parametrize(
    ("pattern", "state"),
    [
        *((each, "unchecked") for each in (TOKEN, TOKEN[:10], "hunter22", r"oops|me:hunter22@db\.example")),
        *((each, "kept") for each in (OTHER.replace("ghp", "gho"), "hunter23", "force-push", r"sk-\w+")),
        (r"ghp_\w{36}", "broken"),
    ],
)
def test_a_promise_about_masked_text_is_not_kept(pattern, state):
    said = Said(text=Masker().text(f"Use {TOKEN} and postgres://me:hunter22@db.example"))
    assert held(json.dumps({"never": {"say": True, "has": pattern}}), said).state == state


def test_a_secret_is_found_across_arguments_and_masked_elsewhere_too(capsys):
    masker = Masker()
    assert UUID not in masker.value(Ran(name="vercel", arguments=("-t", UUID))).arguments
    assert UUID not in masker.text(f"Using {UUID}")
    masker.warn("a tape")
    assert capsys.readouterr().err == "Warning: masked in a tape: secret after a flag (1).\n"


def test_the_library_loads_only_on_use():
    code = "import sys, harness.cli.assert_, harness.cli.check; sys.exit('detect_secrets' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_judgement_is_masked_and_still_whole(kit):
    ruling = Ruling("a", "FAIL", f"It printed {TOKEN}.")
    write_judgement(kit.root, "a.json", Judgement(1, "look", "spec", "", (), {}, {}, (ruling,)))
    assert "It printed ghp_xxx" in read_judgement(kit.root, "a.json", "look", "spec").answers[0].reason


def test_a_defect_and_its_promoted_case_keep_only_invented_secrets(kit):
    kit.skill("look")
    kit.write({"fixtures-repos/own/a": OTHER})
    facts = {"format": 1, "skill": "look", "status": "registered", "kind": "skill", "severity": "major"}
    scenario = CaseSpec(name="found", prompt=f"/look {TOKEN} {OTHER}")
    DefectLog(kit.root).register(Defect(id="D-1", source="review", scenario=scenario, **facts), f"saw {TOKEN}")
    kit.run("defects", "--promote", "D-1")
    for path in (".harness/defects.jsonl", "cases/look.yaml"):
        text = (kit.root / path).read_text()
        assert TOKEN not in text and OTHER in text


def test_an_import_is_masked_but_for_the_secrets_of_its_files(kit):
    kit.skill("look")
    evals = {"evals": [{"name": "one", "prompt": f"Use {TOKEN} and find {OTHER}", "files": ["a.py"]}]}
    kit.write({"skills/look/evals/evals.json": json.dumps(evals), "skills/look/a.py": OTHER})
    assert "masked in the case look/one: GitHub Token (1)" in kit.run("import").stderr
    text = (kit.root / "cases/look.yaml").read_text()
    assert TOKEN not in text and OTHER in text
    assert "1 there already" in kit.run("import").stdout


def test_the_report_masks_an_older_tape(kit):
    kit.skill("look")
    store(kit, "look", run_with(tape={"events": (Said(text=f"It is {TOKEN}"),), "replies": (f"It is {TOKEN}",)}))
    assert "masked in the report" in kit.run("report", "--output", "a.html").stderr
    page = (kit.root / "a.html").read_text()
    assert TOKEN not in page and "It is ghp_xxx" in page


@pytest.mark.sandbox
def test_a_masked_recording_keeps_its_verdicts_and_refreshes(kit):
    script = [
        {"bash": f"cat ~/.token invented; sh ~/.claude/skills/look/a.sh; echo -t {UUID}"},
        {"say": f"I found {TOKEN}, {OTHER} and ${{CANARY}}."},
    ]
    promises = [{"never": {"say": True, "has": r"found ghp_\w{36}"}}, {"must": {"say": True, "has": OTHER}}]
    kit.write({".gitignore": "token\n", "token": f"{TOKEN}\n", "skills/look/a.sh": "true\n"})
    kit.configure(record={"install": {"~/.token": "token"}})
    kit.skill("look", script, promises=promises, setup=[{"files": {"invented": f"{OTHER}\n"}}])
    warning = kit.run("record", "--scripted").stderr
    assert "masked in the recording of look/default: GitHub Token (1), secret after a flag (1)." in warning
    stored = "".join(path.read_text() for path in kit.root.glob("snapshots/look/*"))
    assert TOKEN not in stored and UUID not in stored and OTHER in stored
    assert sorted(breach["contract"] for breach in kit.verdicts()["look"]["violations"]) == ["promises", "secrets"]

    kit.write({"skills/look/a.sh": "true # A comment.\n"})
    project = project_of(kit)
    (case,), (run,) = project.cases(), project.store.read("look/default").runs
    with Recorder(project) as recorder:
        (again,) = run_to_end(recorder.run(replay_of(case, run))).runs
    assert again.tape.requests == run.tape.requests != ()
    assert again.tape.script == run.tape.script


@pytest.mark.parametrize("form", ["ya29.{}", "whsec_{}", "hvs.{}", "ATATT{}", "<password>{}</password>"])
def test_a_token_is_found_by_its_prefix_or_its_tag(form):
    secret, name = form.format("aB3dE6gH9" * 4), form.format("settings")
    assert "aB3dE6gH9" not in Masker().text(secret)
    assert Masker().text(name) == name
