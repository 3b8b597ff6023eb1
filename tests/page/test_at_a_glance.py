"""The page tells the truth at a glance, and keeps the reader's place, at a desktop's width and a phone's."""

import pytest
from msgspec import json
from playwright.sync_api import expect
from support.evidence import WROTE, results, store
from support.timelines import ran, run_of

from harness.evidence.events import Called
from harness.gauntlet.defects import LOG_FILE, Defect

pytestmark = [
    pytest.mark.xdist_group("browser"),
    pytest.mark.parametrize(
        "screen", [{"width": 1280, "height": 800}, {"width": 390, "height": 750}], ids=["desktop", "phone"]
    ),
]

IS_UNCOVERED = """element => {
    const box = element.getClientRects()[0];
    return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + 2));
}"""


def words(locator):
    return " ".join(locator.inner_text().split())


def top(locator):
    return pytest.approx(locator.bounding_box()["y"], abs=2)


def address(page):
    return page.evaluate("location.hash")


def test_a_green_banner_says_how_much_is_guarded(kit, visit, screen):
    kit.configure(exempt=["later-*"], accept_scripted=True)
    for name in ("real", "played", "later-1", "later-2"):
        kit.skill(name)
    store(kit, "real")
    store(kit, "played", source="script")
    page = visit(kit.root, viewport=screen)
    gate = page.locator("#gate.unproven")
    assert words(gate).startswith(
        "The gate is green, but guards only 2 of 4 skills. A script stood in for the model in 1 of those."
    )
    assert page.locator("#not-green").count() == 0
    page.get_by_role("button", name="1 scripted").click()
    assert page.locator(".matrix tbody:visible th a").all_inner_texts() == ["played"]

    for name in ("played", "later-1", "later-2"):
        store(kit, name)
    gate = visit(kit.root, viewport=screen).locator("#gate.kept")
    assert words(gate).startswith("The gate is green, and guards 4 of 4 skills. harness assert exits 0")


def test_what_was_never_recorded_claims_nothing_and_a_defect_is_named_at_the_top(kit, visit, screen):
    kit.configure(exempt=["later"])
    for name, body in {"plain": "Look.", "loops": "Fix it, and repeat until the tests pass.", "later": "Look."}.items():
        kit.skill(name, kind="fix", body=body)
    kit.skill("played")
    store(kit, "played", WROTE, source="script")
    broken = results(kit)["played"].violations
    facts = {"status": "registered", "kind": "skill", "severity": "major", "source": "gauntlet", "violations": broken}
    kit.write({LOG_FILE: json.encode(Defect(format=1, id="D-1", skill="played", **facts)).decode() + "\n"})
    page = visit(kit.root, viewport=screen)
    assert "evidence for 1 of 4 skills. A script stood in for the model. harness" in words(page.locator("#gate"))
    unproven = page.locator('.matrix tbody:has([title^="rounds: no evidence"]) th a')
    assert unproven.all_inner_texts() == ["loops"]
    assert page.locator('.matrix tbody[data-states="exempt"] .mark').count() == 0
    page.get_by_role("link", name="1 open defect").click()
    expect(page.locator("#defects .nested")).to_have_text("added REVIEW.md (by checker)")
    expect(page.locator("#defects .nested")).to_be_in_viewport()
    assert len({link.bounding_box()["y"] for link in page.locator("nav a").all()}) == 1
    page.get_by_label("Filter by name").fill("plain")
    expect(page.locator("#defects > :visible")).to_have_text(["Open defects"])
    expect(page.locator(".matrix")).to_be_visible()


def test_a_red_page_names_its_cases_and_says_what_each_may_do(kit, visit, screen):
    kit.agent("lead", body="Spawn the `scout` agent.")
    kit.agent("scout")
    kit.skill("drafts", kind="authoring", body="Spawn the `lead` agent.")
    kit.write(
        {"cases/drafts.yaml": "may: {write: [/docs/]}\ncases: [{name: default}, {name: tight, may: {write: false}}]"}
    )
    kit.skill("scans", promises=[{"never": {"run": "scan"}}])
    kit.skill("fine", kind="fix")
    for name, run in {
        "drafts": WROTE,
        "scans": run_of((Called(name="Bash", target="scan"), ran("scan"))),
        "fine": WROTE,
    }.items():
        store(kit, name, run)
    page = visit(kit.root, viewport=screen)
    assert words(page.locator("#gate")).startswith("The gate is red. It has evidence for 3 of 3 skills.")
    links = page.locator("#not-green a")
    named = [["fail", "drafts/default"], ["fail", "scans/default"], ["missing", "drafts/tight"]]
    assert [words(link).split()[:2] for link in links.all()] == named
    expect(links.last).to_be_in_viewport(ratio=1)
    in_table = page.locator(".matrix .links a:visible")
    assert [words(link) for link in in_table.all()] == ["fail default", "missing tight", "fail default", "pass default"]
    boxes = [each.bounding_box() for each in (*in_table.all(), page.locator(".matrix .narrow .mark").last)]
    assert all(box["x"] + box["width"] <= screen["width"] for box in boxes)

    assert words(page.locator('[id="skill/drafts"] > .allowances')) == (
        "It may write /docs/. It may spawn the agents that its text names: lead, and those that they name: scout. "
        "A case that differs says so."
    )
    assert page.locator(".unchecked:not(.legend *)").count() == 0  # `fine` has a cap on rounds, and no loop
    assert page.locator(".tree .unseen .node").all_inner_texts() == ["lead"]
    assert words(page.locator('[id="case/scans/default"] .callout')) == (
        "broken: it promises never to run scan, but it ran scan (call 1.1) Show the call"
    )
    links.last.click()
    assert words(page.locator('[id="case/drafts/tight"] .body > :first-child')).startswith(
        "In this case: It may only read"
    )
    expect(page.locator(":focus")).to_be_in_viewport()


def test_the_address_and_the_readers_place_survive_filters_and_back(kit, visit, screen):
    kit.agent("idle")
    for number in range(30):
        kit.skill(f"skill-{number:02}")
    page = visit(kit.root, "#skill/gone%20away", viewport=screen | {"height": 300})
    expect(page.get_by_role("status")).to_be_in_viewport(ratio=1)
    page.set_viewport_size(screen)
    status, field = page.get_by_role("status"), page.get_by_label("Filter by name")
    expect(status).to_contain_text("This report has no skill “gone away”")
    expect(status).to_be_in_viewport()

    link, skill = page.locator(".matrix th").get_by_role("link", name="skill-20"), page.locator('[id="skill/skill-20"]')
    link.evaluate("link => link.scrollIntoView({block: 'center'})")
    before = top(link)
    link.click()
    expect(status).to_be_empty()
    page.evaluate("scrollBy(0, -60)")
    opened = top(skill)
    page.go_back()
    expect(link).to_be_focused()
    assert link.bounding_box()["y"] == before
    page.go_forward()
    expect(skill).to_be_focused()
    assert skill.bounding_box()["y"] == opened

    page.keyboard.type("/skill-03")
    assert address(page) == "#?filter=skill-03"
    expect(page.locator('[id="skill/skill-03"]')).to_be_in_viewport()
    page.keyboard.press("Escape")
    assert (address(page), skill.bounding_box()["y"]) == ("#skill/skill-20", opened)
    expect(skill).to_be_focused()

    field.fill("old")
    field.blur()
    page.keyboard.type("/skill-1")
    assert field.input_value() == "skill-1"
    least = 44 if screen["width"] < 600 else 24
    assert min(button.bounding_box()["height"] for button in page.get_by_role("button").all()) >= least
    page.get_by_role("button", name="Show all").click()
    assert (field.input_value(), page.locator(".skill:visible").count()) == ("", 30)

    page.get_by_role("button", name="30 missing").click()
    expect(page.locator("#caseless")).to_be_hidden()
    page.get_by_role("link", name="1 agent without a case").click()
    expect(page.locator(".caseless > li")).to_be_in_viewport()
    assert address(page) == "#caseless"

    for width in (screen["width"], 800):  # in between, the table scrolls in a box of its own
        page.set_viewport_size(screen | {"width": width})
        page.locator(".matrix .links a").last.focus()
        for _ in range(45):
            page.keyboard.press("Shift+Tab")
            assert page.locator(":focus").evaluate(IS_UNCOVERED), words(page.locator(":focus"))
