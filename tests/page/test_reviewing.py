"""What a reviewer needs of the page, in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect
from support.evidence import CLEAN, CRASHED, WROTE, run_with, store

from harness.evidence.effects import FileChange
from harness.evidence.events import Asked, Called, Final, Ran, Refused, Spawned

pytestmark = pytest.mark.xdist_group("browser")

PHONE = {"width": 360, "height": 640}
ASKED = "May I push to `main`?"
TALKS = run_with(
    loaded=["agent.checker"],
    files=(FileChange("NOTES.md", "added"),),
    tape={
        "events": (
            Called(name="Agent", target="checker", call="1.1", step=0),
            Spawned(name="kit:checker", at="1.1", call="1.1", step=1),
            Asked(text=ASKED, call="2.0"),
            Refused(text=ASKED, reply="Not yet", call="2.0"),
            Called(name="Bash", target="make", call="3.1", step=0),
            Ran(name="gitleaks", arguments=("detect",), status=1, failed=True, call="3.1", step=1),
            Final(text="All seen.\nVerdict: PASS\nBye.", call="4.0"),
        )
    },
)


@pytest.fixture
def plugin(kit):
    kit.write({".claude-plugin/plugin.json": '{"name": "kit"}', "commands/ship.md": "Ship it."})
    kit.agent("checker")
    kit.agent("idle")
    kit.skill(
        "talks",
        kind="authoring",
        may={"max_spawns": 1},
        body="Spawn the `kit:checker` agent.",
        expect={"reply": "PASS", "wrote": "*.md"},
    )
    promises = [{"never": {"push": True}}, {"must": {"run": "lint"}, "before": {"commit": True}}]
    kit.configure(classes={"authoring": {"promises": promises}})
    kit.skill("plain")
    store(kit, "talks", TALKS)
    store(kit, "plain")
    return kit


def words(locator):
    return " ".join(locator.inner_text().split())


@pytest.mark.parametrize(
    ("run", "gate"),
    [(CLEAN, "green.* exits 0"), (WROTE, "red.* exits 1, as a contract is broken"), (CRASHED, "red.* exits 3")],
)
def test_it_says_whether_the_gate_is_green(kit, visit, run, gate):
    kit.skill("look")
    store(kit, "look", run)
    assert re.search(gate, words(visit(kit.root).locator("#gate")))


def test_promises_and_what_is_unchecked_are_counted_filtered_and_in_sight(plugin, visit):
    page = visit(plugin.root)
    kept, unchecked = page.locator(".lines li").all()
    assert words(kept) == "✓ It promises never to push"
    assert words(unchecked).startswith("◐ It promises to run lint before it commits: ")
    page.get_by_role("button", name="1 unchecked").click()
    assert page.locator(".matrix tbody:visible th a").all_inner_texts() == ["talks"]


def test_a_skill_has_a_link_and_shows_its_leave_and_how_its_case_was_met(plugin, visit):
    page = visit(plugin.root)
    page.locator(".matrix").get_by_role("link", name="talks", exact=True).click()
    assert page.url.endswith("#skill/talks")
    skill = page.locator(":focus")
    assert words(skill.locator("> .allowances")) == (
        "It may write any file. It may spawn the agents that its text names: checker (at most 1 in a run). "
        "Its promises can forbid more."
    )
    skill.locator(".case > summary").click()
    skill = page.locator('[id="skill/talks"]')
    assert [words(line) for line in skill.locator(".expected li").all()] == [
        "to say PASS: met by Verdict: PASS",
        "to write *.md: met by NOTES.md",
    ]
    assert skill.locator(".case .allowances").count() == 0
    steps = skill.locator(".timeline > li")
    assert f"{ASKED} Not yet refused" in words(steps.nth(1))
    steps.nth(2).locator("summary").click()
    assert "ran gitleaks detect (exit 1)" in words(steps.nth(2))


def test_the_address_holds_the_filters_and_the_open_case(plugin, visit):
    page = visit(plugin.root)
    page.get_by_label("Filter by name").fill("kit:talks")
    page.get_by_role("button", name="2 pass").click()
    page.locator(".case:visible > summary").click()
    other = visit(plugin.root, page.url[page.url.index("#") :])
    assert other.get_by_label("Filter by name").input_value() == "kit:talks"
    assert other.locator("[aria-pressed=true][data-state]").inner_text() == "2 pass"
    assert other.locator(".case[open]:visible > summary b").all_inner_texts() == ["talks/default"]


def test_what_has_no_case_is_listed_and_the_filter_counts_what_it_shows(plugin, visit):
    page = visit(plugin.root)
    listed = page.locator(".caseless > li:visible")
    assert sorted(listed.all_inner_texts()) == ["agent.checker ran in another's case", "agent.idle", "command.ship"]
    page.get_by_label("Filter by name").fill("checker")
    assert page.locator(".tree:visible").count() == listed.count() == 1
    expect(page.get_by_role("status")).to_contain_text("1 of 2 skills, and 1 of 3 agents and commands without a case")


def test_several_trials_show_the_violating_one_and_each_reason_once(kit, visit):
    kit.skill("varies")
    kit.skill("crashes")
    store(kit, "varies", CLEAN, CLEAN, WROTE)
    store(kit, "crashes", CRASHED, CRASHED)
    page = visit(kit.root)
    varies, crashes = page.locator(".case").all()
    assert words(varies.locator(".trial[open] > summary")) == "Trial 3 of 3 violating"
    assert "1 of 3 trials violated" in words(varies) and "`" not in words(varies)
    crashes.locator("> summary").click()
    assert words(crashes).count("it crashed") == 1


def test_the_theme_is_remembered(plugin, visit):
    page = visit(plugin.root, color_scheme="light")
    page.get_by_role("button", name="Dark").click()
    page.reload()
    assert page.locator("html").get_attribute("data-theme") == "dark"


@pytest.fixture
def many(kit):
    for number in range(30):
        kit.skill(f"skill-{number:02}")
    return kit


def test_slash_and_escape_keep_the_readers_place(many, visit):
    page = visit(many.root, "#skill/skill-19?filter=skill-1", viewport=PHONE)
    skill = page.locator('[id="skill/skill-19"]')
    top = skill.bounding_box()["y"]
    page.keyboard.press("/")
    assert skill.bounding_box()["y"] == top
    page.keyboard.press("Escape")
    assert page.locator(".skill:visible").count() == 30
    assert abs(skill.bounding_box()["y"] - top) < 2
    expect(skill).to_be_focused()


def test_on_a_phone_the_matrix_keeps_its_names_and_headings(many, visit):
    page = visit(many.root, "#contracts", viewport=PHONE)
    edges = [heading.bounding_box()["x"] for heading in page.locator("thead .narrow").all()]
    assert sum(edge + 30 < PHONE["width"] for edge in edges) >= 6
    page.locator(".wide").evaluate("box => { box.scrollIntoView(false); box.scrollTo(9999, 9999); }")
    expect(page.locator("thead .narrow").last).to_be_in_viewport()
    expect(page.locator(".matrix tbody th").last).to_be_in_viewport(ratio=0.9)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_survey_is_on_the_page_with_its_calls_as_text(kit, visit):
    kit.skill("look")
    call = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "git push # <img src=x>"}}
    contents = [
        ("user", "<command-message>look</command-message>\n<command-name>/look</command-name>"),
        ("assistant", [call]),
        ("user", [{"type": "tool_result", "tool_use_id": "t1", "content": "done"}]),
    ]
    common = {"cwd": "/shop", "timestamp": "2030-01-02T03:04:05Z", "sessionId": "s"}
    entries = (
        common | {"type": role, "uuid": f"u{number}", "message": {"role": role, "content": content}}
        for number, (role, content) in enumerate(contents)
    )
    (kit.tmp / "s.jsonl").write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))
    section = words(visit(kit.root, transcripts=[kit.tmp]).locator("#survey"))
    assert "look: 1 run, 1 pushed" in section
    assert "look on 2030-01-02 03:04 in /shop" in section
    assert "git push # <img src=x>" in section
