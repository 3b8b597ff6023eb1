"""The report shows a skill's text as a coverage report shows code."""

import pytest
from support.evidence import store
from support.timelines import ran, run_of

from harness.evidence.events import Final
from harness.formats.html import page as page_module

BODY = "Scan before\nyou ship. It is <img src=x onerror=alert(1)> quick. Never commit.\n\nKeep </noscript><b> short."


@pytest.mark.parametrize("limit", [0, 100_000])
def test_each_instruction_is_marked_and_leads_to_its_run(kit, visit, monkeypatch, limit):
    monkeypatch.setattr(page_module, "MAX_TEXT_AT_LOAD", limit)
    promise = {"must": {"run": "scan"}, "quote": "Scan before you ship."}
    kit.skill("look", body=BODY, promises=[promise], answer={"find": r"Verdict: (\w+)"})
    store(kit, "look", run_of(ran("scan"), Final(text="Verdict: SAFE")))
    page = visit(kit.root)
    assert page.locator(".case .answer").inner_text() == "SAFE"
    page.get_by_role("link", name="2 of 3 instructions guarded (66%)").click()
    marks = [(mark.text_content(), mark.get_attribute("title")) for mark in page.locator(".source mark").all()]
    assert marks == [
        ("Scan before", "guarded"),
        ("you ship.", "guarded"),
        ("Never commit.", "by-class"),
        ("Keep </noscript><b> short.", "unguarded"),
    ]
    shown = page.locator(".source li > span:nth-child(2)").all_text_contents()
    assert shown == (kit.root / "skills/look/SKILL.md").read_text().splitlines()
    page.get_by_role("link", name="kept in look/default").click()
    assert page.url.endswith("#case/look/default/trial-1/call-1.1")
    assert page.locator(".timeline > li").first.is_visible()
