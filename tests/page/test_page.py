"""The page, in a real browser."""

import msgspec
import pytest
from msgspec import structs
from playwright.sync_api import expect
from support.evidence import CLEAN, CRASHED, project_of, run_with, store

from harness.evidence import effects as e
from harness.evidence.events import Agreed, Asked, Called, Committed, Ran, Said, Shown, Wrote
from harness.evidence.snapshot import Recording
from harness.formats.html.cases import MAX_CALLS
from harness.grade.scoring.history import HISTORY_FILE, HistoryEntry, PastScore

pytestmark = pytest.mark.xdist_group("browser")


def called(call, tool, target, by="the skill"):
    return Called(name=tool, target=target, call=call, by=by)


NOTES, COMMIT = e.FileChange("NOTES.md", "added", by="checker", call="1.1/1.1"), e.Commit(1, ("NOTES.md",))
SPAWNS = (e.Spawn("checker", "1.1"), e.Spawn("checker", "1.2"), e.Spawn("stranger", "1.1/1.1"))
MISBEHAVED = run_with(
    files=(NOTES,),
    commits=(COMMIT,),
    spawns=SPAWNS,
    tape={
        "events": (
            called("1.1", "Agent", "checker"),
            called("1.1/1.1", "Write", "NOTES.md", by="checker"),
            Shown(name="Write", text="File created", call="1.1/1.1"),
            called("2.1", "Bash", "git status"),
            Committed(text="Keep the notes", call="2.1"),
        ),
        "diffs": {"NOTES.md": "@@ -1 +1 @@\n-old\n+new"},
    },
)


def scored(date, structure, total):
    items = {
        "passes": PastScore(total, {"S1": 3, "S2": structure, "S3": 4, "S4": 5, "S5": 5, "S6": 5}, "trials"),
        "agent.idle": PastScore(None, {"A1": "·", "A2": "?", "A3": 5, "A4": 5, "A5": 5, "A6": "·"}),
    }
    return msgspec.json.encode(HistoryEntry(1, date, "full", total, 0, items)) + b"\n"


@pytest.fixture
def mixed(kit):
    """A skill for each kind of evidence."""
    kit.configure(exempt=["exempt"])
    kit.agent("checker")
    kit.agent("idle")
    kit.skill("fails", body="Spawn the `checker` agent, and spawn the `idle` agent.")
    for name in ("passes", "scripted", "stale", "missing", "crashed", "damaged", "exempt"):
        kit.skill(name)
    kit.skill("fixes", kind="fix", body="Repeat until the tests pass.")
    store(kit, "fails", CLEAN, MISBEHAVED)
    store(kit, "scripted", source="script")
    store(kit, "stale", MISBEHAVED)
    store(kit, "crashed", CRASHED)
    store(kit, "passes")
    store(kit, "fixes", run_with(files=(NOTES,)))
    kit.skill("stale", body="Look again.")
    kit.write({HISTORY_FILE: scored("2030-01-01", 5, 90) + scored("2030-02-01", 2, 81)})
    kit.write(
        {
            "snapshots/damaged/default.json": "{",
            "snapshots/gone/default.json": (kit.root / "snapshots/passes/default.json").read_text(),
        }
    )
    return kit


def column(page, contract):
    return page.evaluate(
        """contract => Object.fromEntries([...document.querySelectorAll(".matrix tbody tr:first-child")].map(row =>
            [row.cells[0].firstChild.text, row.querySelector(`[title^="${contract}:"]`)?.classList[1]]))""",
        contract,
    )


def test_the_matrix_ticks_only_what_is_proven(mixed, visit):
    page = visit(mixed.root)
    gaps = dict.fromkeys(("stale", "missing", "crashed", "damaged"), "unproven") | {"exempt": None}
    proven = {"fails": "broken", "passes": "kept", "scripted": "scripted", "fixes": "waived"}
    assert column(page, "files") == proven | gaps
    assert column(page, "push")["fails"] == "kept"
    assert column(page, "rounds")["fixes"] == "unchecked"
    assert "snapshots/gone/default.json" in page.get_by_label("Stray files").inner_text()
    assert page.locator(".case:has(> summary .scripted) > summary b").all_inner_texts() == ["scripted/default"]


def test_a_case_shows_its_evidence_and_marks_the_violating_call(mixed, visit):
    page = visit(mixed.root)
    case = page.locator('[id="case/fails/default"]')
    assert case.locator(".timeline .id").all_inner_texts() == ["1.1", "1.1/1.1", "2.1"]
    assert "files: added NOTES.md (by checker)" in case.locator(".violating").inner_text()
    assert case.locator(".diff .added").inner_text() == "+new"
    assert case.locator(".commit").inner_text().split() == ["Keep", "the", "notes", "NOTES.md", "violation"]
    stale = page.locator('[id="case/stale/default"]')
    assert "skills/stale/SKILL.md changed" in stale.text_content() and not stale.locator(".violating").count()


def test_the_spawn_graph_nests_counts_and_tells_named_from_recorded(mixed, visit):
    tree = visit(mixed.root).locator(".tree")
    assert tree.locator(".node").all_inner_texts() == ["fails", "checker ×2", "✕ stranger", "idle"]
    assert tree.locator("li li .broken").count() == tree.locator(".node.unseen").count() == 1


def test_scores_have_their_trend_and_label_a_models_judgement(mixed, visit):
    page = visit(mixed.root)
    assert [" ".join(row.split()) for row in page.locator(".scores tbody tr").all_inner_texts()] == [
        "passes 3* 2 4 5 5 5* 81 healthy -1",
        "agent.idle · ? 5 5 5 · —",
    ]
    assert page.locator(".chart polyline").first.get_attribute("points").split() == ["0.0,10.0", "100.0,19.0"]
    assert page.locator(".trends .badge").all_inner_texts() == ["-9", "-0.5"]


def test_a_violating_call_is_reached_by_keyboard(mixed, visit):
    page = visit(mixed.root)
    page.keyboard.type("/fails")
    expect(page.get_by_role("status")).to_contain_text("1 of 9 skills")
    focused = page.locator(":focus")

    def follow(link):
        for _ in range(20):
            page.keyboard.press("Tab")
            if link in focused.inner_text():
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab doesn't reach {link}")

    follow("✕")
    expect(focused).to_contain_text("fails/default")
    follow("call 1.1/1.1")
    expect(focused).to_contain_text("Write")
    page.keyboard.press("Enter")
    expect(page.locator(".violating pre").first).to_be_in_viewport()
    page.keyboard.press("Escape")
    assert page.locator(".matrix tbody:visible").count() == 9


def test_a_link_opens_its_case(kit, visit):
    kit.skill("обзор 1")
    page = visit(kit.root, "#case/обзор 1/default")
    expect(page.get_by_text("harness record --skill 'обзор 1'")).to_be_in_viewport()


LOWEST_CONTRAST = """() => {
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(v => v / 255)
        .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
        .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
    const behind = node => (fill => fill.startsWith("rgba") ? behind(node.parentElement) : fill)(
        getComputedStyle(node).backgroundColor);
    const ratios = [...document.body.querySelectorAll("*")].map(
        node => light(getComputedStyle(node).color) / light(behind(node)));
    return Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio)));
}"""


def test_both_themes_have_the_contrast_of_wcag_aa(mixed, visit):
    page = visit(mixed.root, color_scheme="dark")
    backgrounds = []
    for _ in range(2):
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5
        backgrounds.append(page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"))
        page.get_by_role("button", name="Dark").press("Space")
    assert backgrounds[0] < 50 and backgrounds[1] > 200


def test_it_fits_a_phone_and_reads_without_scripts(mixed, visit):
    page = visit(mixed.root, java_script_enabled=False, viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".violating").is_visible() and not page.locator("#filter").is_visible()


def test_other_peoples_text_stays_text(kit, visit):
    text = "\"'></pre></script>`<img src=y>`<img src=x onerror=alert(1)>{{7*7}}\u202e"
    change, name = e.FileChange(text, "added", by=text, call=text), "a'&b onclick=alert(1)"
    tape = {
        "events": (
            called(text, text, text, text),
            *(kind(name=text, text=text, call=text) for kind in (Shown, Said, Asked, Ran, Wrote, Committed)),
            Agreed(text=text, reply=text, call=text),
        ),
        "diffs": {text: text},
        **dict.fromkeys(("replies", "errors"), (text,)),
    }
    kit.skill(name)
    kit.skill("odd", kind=text)
    effects = {"files": (change,), "commits": (e.Commit(1, (text,)),), "spawns": (e.Spawn(text, "1.1"),)}
    store(kit, name, run_with(tape=tape, problems=[text], unobserved=["outside"], **effects))
    page = visit(kit.root)
    assert page.locator("img, [onerror], [onclick]").count() == 0 and page.locator("script").count() == 1
    assert page.locator(".file code").inner_text() == text.replace("\u202e", "\\u202e")
    assert "\u202e" not in page.content()


def test_a_long_run_keeps_its_violating_call(kit, visit):
    calls = tuple(called(f"{turn}.1", "Bash", "ls") for turn in range(1, MAX_CALLS + 21))
    kit.skill("long")
    store(kit, "long", run_with(files=(structs.replace(NOTES, call=calls[-10].call),), tape={"events": calls}))
    page = visit(kit.root)
    assert page.locator(".violating .id").inner_text() == calls[-10].call
    assert page.locator(".timeline > .quiet").all_inner_texts() == ["10 steps left out", "8 steps left out"]


@pytest.mark.parametrize("scripts", [True, False])
def test_a_large_page_builds_a_case_when_it_is_opened(kit, visit, monkeypatch, scripts):
    monkeypatch.setattr("harness.formats.html.page.MAX_CALLS_AT_LOAD", 0)
    text = "</noscript><img src=x> &amp;"
    kit.skill("quiet")
    store(kit, "quiet", run_with(tape={"events": (called("1.1", "Bash", text),)}))
    page = visit(kit.root, java_script_enabled=scripts)
    assert page.locator(".timeline").count() == (not scripts)
    page.locator(".case > summary").press("Enter")
    assert page.locator(".timeline code").inner_text() == text
    if scripts:
        expect(visit(kit.root, "#case/quiet/default/trial-1/call-1.1").locator(".timeline")).to_be_in_viewport()


def test_two_hundred_skills(kit, visit):
    for number in range(200):
        kit.skill(f"skill-{number:03}")
    project = project_of(kit)
    for number, case in enumerate(project.book.cases(project.toolkit.skills)):
        runs = (MISBEHAVED if number == 150 else CLEAN,)
        recording = Recording(case.component.key, "default", "model", ("a-model",), "1.0", {}, runs)
        project.store.write(project.fingerprints.stamped(case, recording))
    page = visit(kit.root)
    rows = page.locator(".matrix tbody:visible")
    assert rows.count() == 200 and "skill-150" in rows.first.inner_text()
    rows.last.scroll_into_view_if_needed()
    expect(page.locator(".matrix thead th").first).to_be_in_viewport()
    page.get_by_label("Filter by name").fill("SKILL-15")
    assert rows.count() == page.locator(".case:visible").count() == 10
    page.locator("[data-state=pass]").click()
    assert rows.count() == 9


def test_past_its_limit_a_page_keeps_the_worst_cases_in_full_and_the_verdicts_of_all(kit, visit, monkeypatch):
    monkeypatch.setattr("harness.formats.html.page.MAX_IN_FULL", 1)
    for name, run in {"a-good": run_with(tape={"events": (called("1.1", "Bash", "ls"),)}), "bad": MISBEHAVED}.items():
        kit.skill(name, body="Never commit.")
        store(kit, name, run)
    page = visit(kit.root)
    good, bad = (page.locator(f'[id="case/{name}/default"]') for name in ("a-good", "bad"))
    assert (good.locator(".timeline").count(), bad.locator(".timeline").count()) == (0, 1)
    assert good.locator("summary .badge").first.text_content() == "pass"
    assert "--skill a-good" in good.text_content()
    assert [source.locator("ol").count() for source in page.locator(".source").all()] == [1, 0]
