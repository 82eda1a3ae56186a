"""Reading and labelling in Chromium. `open_page` also fails on any request or script error."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from playwright.sync_api import Error, expect

from stepfinder.data.labels import apply_labels, log_identity, read_labels
from stepfinder.trajectory import Label, StepKind
from tests.browser import browser, open_page, save_labels  # noqa: F401
from tests.reports.attribution.helpers import (
    AWKWARD_TEXT,
    attribute,
    awkward_attribution,
    make_run,
    write_page,
)

RUNS = [make_run(name) for name in ("alpha", "beta", "gamma")]
BATCH = [attribute(RUNS[0]), attribute(RUNS[1], (0,)), attribute(RUNS[2], (7, 2))]

# The lowest WCAG contrast ratio of any visible text against the colour behind it.
LOWEST_CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((v) => v / 255).map((v) => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
  const hasText = (e) => [...e.childNodes].some((node) => node.data?.trim());
  const texts = [...document.body.querySelectorAll("*")].filter(hasText);
  return Math.min(...texts.filter((e) => e.checkVisibility()).map((e) => {
    const ratio = luminance(behind(e)) / luminance([getComputedStyle(e).color]);
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture
def show(open_page, tmp_path):  # noqa: F811
    def write_and_open(*attributions, logs=None, **options):
        return open_page(write_page(tmp_path / "page.html", *attributions, logs=logs), **options)

    return write_and_open


def selected(page):
    return page.locator('.step[aria-current="true"]')


def visit(page, keys):
    """The step that is selected after each key."""
    steps = []
    for key in keys:
        page.keyboard.press(key)
        steps.append(int(selected(page).get_attribute("data-step")))
    return steps


def open_steps(page):
    rows = page.locator(".step:has(.body)")
    return rows.evaluate_all("rows => rows.map(row => Number(row.dataset.step))")


def load_labels(page, content):
    text = content if isinstance(content, str) else json.dumps(content)
    with page.expect_file_chooser() as chooser:
        # A round trip, so that Playwright is listening before the key opens the chooser.
        expect(page.locator("#load")).to_be_visible()
        page.keyboard.press("l")
    chooser.value.set_files({"name": "old.json", "mimeType": "text/json", "buffer": text.encode()})


def labels_file(*pairs):
    return {"format_version": 1, "labels": [{**log_identity(r), "step": s} for r, s in pairs]}


def test_a_run_opens_on_its_suspects_with_their_evidence(show):
    time = datetime(2025, 3, 4, 5, 6, 7, tzinfo=UTC)
    run = make_run(
        step_0={"agent": "planner (thought)"},
        step_4={"kind": StepKind.TOOL_CALL, "error": True, "time": time, "place": "line 9"},
    )
    run = replace(run, label=Label(8, "Tester", "it skipped a check"))
    page = show(attribute(run, warnings=("An unfamiliar log.",)))
    assert page.locator(".lane-name").all_inner_texts() == ["planner", "Coder", "Tester"]
    assert page.locator(".lane-blame").all_inner_texts() == ["6%", "66%", "28%"]
    assert open_steps(page) == [1, 4, 8]
    for text in ("tool call", "error", "2025-03-04 05:06:07+00:00", "line 9", "reason for 4"):
        expect(selected(page)).to_contain_text(text)
    selected(page).get_by_text("Score, against").click()
    assert selected(page).locator(".parts .number").all_inner_texts() == ["+2.70", "0.00"]
    expect(page.locator('.step[data-step="8"]')).to_contain_text("it skipped a check")
    expect(page.locator("#conformal-set")).to_contain_text("80% of runs")
    expect(page.locator("#run-header")).to_contain_text("An unfamiliar log.")
    colours = page.locator(".cell").evaluate_all("c => c.map(e => getComputedStyle(e).background)")
    assert len(set(colours)) == 4
    page.click('.cell[data-step="10"]')
    expect(selected(page).locator("pre")).to_have_text("run says number 10.")


def test_the_keyboard_reaches_everything_in_a_run(show):
    page = show(attribute(make_run(step_2={"error": True}, step_9={"error": True})))
    assert visit(page, ["j", "ArrowDown", "k", "g", "k", "G", "j"]) == [5, 6, 5, 0, 0, 11, 11]
    assert visit(page, "sssS19eeE") == [4, 8, 1, 8, 4, 4, 9, 2, 9]
    visit(page, ["Enter", "g", "o"])
    assert open_steps(page) == [0, 1, 2, 4, 8]
    expect(selected(page).locator(".head")).to_be_focused()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Next unlabelled run")
    assert visit(page, ["j", "Escape", "Control+c", "j"]) == [0, 0, 0, 1]
    expect(page.locator("#progress")).to_have_text("0 of 1 labelled")


def test_search_is_literal_and_reaches_deep_into_a_long_step(show):
    long = "filler line\n" * 7333 + "Cost (US$) ends"
    page = show(attribute(make_run(step_2={"content": "cost (us$)"}, step_6={"content": long})))
    page.keyboard.type("/cost (us$\n")
    expect(page.locator("#search-count")).to_have_text("2 of 2 steps")
    expect(selected(page).locator("mark")).to_have_text("Cost (US$")
    expect(selected(page).locator("mark")).to_be_in_viewport()
    expect(page.locator(".cell.found")).to_have_count(2)
    assert visit(page, ["n", "N", "m", "Escape"]) == [2, 6, 6, 6]
    assert selected(page).locator("pre").text_content() == long
    expect(page.locator("mark")).to_have_count(0)


@pytest.mark.parametrize(("length", "agents"), [(1000, 5), (10_000, 40)])
def test_every_step_of_a_long_run_can_be_reached_and_labelled(show, tmp_path, length, agents):
    run = make_run(length=length, agents=[f"Agent {index}" for index in range(agents)])
    page = show(attribute(run, (639, 20)))
    expect(selected(page)).to_be_in_viewport()
    expect(page.locator(".cell.selected")).to_be_in_viewport()
    expect(page.locator(".lane-name")).to_have_count(agents)
    assert page.locator(".step").count() < 100
    assert visit(page, "jjjjjjjG") == [*range(640, 647), length - 1]
    page.get_by_text("Show 100 of steps 26 to").click()
    page.keyboard.type("/number 777.\nc")
    expect(selected(page)).to_be_in_viewport()
    order = page.locator(".step").evaluate_all("rows => rows.map(row => +row.dataset.step)")
    assert order == sorted(order)
    assert {*range(26, 126), 777} < set(order)
    assert read_labels(save_labels(page, tmp_path / "labels.json"))[0].step == 777


def test_labels_survive_a_reload_and_reach_training(show, tmp_path):
    page = show(*BATCH, logs="my logs")
    page.keyboard.type(".c.jjc")
    page.reload()
    expect(page.locator("#progress")).to_have_text("2 of 3 labelled")
    expect(page.locator("#label-state")).to_have_text("✓ corrected Step 2, by Tester")
    runs = apply_labels(RUNS, save_labels(page, tmp_path / "labels.json"))
    assert [run.label for run in runs] == [Label(4, "Coder"), Label(2, "Tester"), None]
    expect(page.locator("#train-command")).to_contain_text(
        "stepfinder train data.train='my logs' data.labels=stepfinder-labels.json"
    )
    page.get_by_label("Copy the train command").click()
    assert page.evaluate("String(getSelection())").startswith("stepfinder train")
    write_page(tmp_path / "page.html", attribute(replace(RUNS[0], id="renamed"), (9,)))
    page.reload()
    expect(page.locator("#label-state")).to_contain_text("corrected Step 4")


def test_undo_takes_back_each_change_in_its_own_run(show):
    page = show(*BATCH)
    page.keyboard.type(".cjcx]")
    for state in ("corrected Step 5", "confirmed Step 4", "Select the earliest"):
        page.keyboard.press("u")
        expect(page.locator("#label-state")).to_contain_text(state)
    page.reload()
    page.keyboard.press("w")
    expect(page.locator("#message")).to_contain_text("no label to save")


def test_two_tabs_share_their_labels(show):
    page = show(*BATCH)
    other = page.context.new_page()
    other.goto(page.url)
    other.keyboard.type(".c")
    expect(page.locator("#progress")).to_have_text("1 of 3 labelled")


def test_a_loaded_file_is_merged_and_nothing_in_it_is_lost(show, tmp_path):
    elsewhere = make_run("elsewhere")
    page = show(*BATCH)
    page.keyboard.type(".c")
    load_labels(page, labels_file((RUNS[0], 9), (RUNS[1], 3), (elsewhere, 5)))
    expect(page.locator("#message")).to_contain_text(re.compile("Added 2.* 1 matched no.*Kept"))
    page.reload()
    runs = apply_labels([*RUNS[:2], elsewhere], save_labels(page, tmp_path / "labels.json"))
    assert [run.label.step for run in runs] == [4, 3, 5]


def test_a_bad_file_is_explained_and_adds_nothing(show):
    page = show(*BATCH)
    for content, reason in [
        ("{", "not JSON"),
        ("null", "not a labels file"),
        ({"format_version": 2}, "newer StepFinder"),
        (labels_file((RUNS[0], 1), (RUNS[1], 12)), "labels[1] does not name a step"),
        (labels_file((RUNS[0], 1), (RUNS[0], 2)), "labels[1] contradicts"),
    ]:
        load_labels(page, content)
        expect(page.locator("#message")).to_contain_text(reason)
    expect(page.locator("#progress")).to_have_text("0 of 3 labelled")


def test_labelling_works_without_storage_and_says_so(show, tmp_path):
    refuse = "Object.defineProperty(window, 'localStorage', { get() { throw new Error(); } })"
    page = show(BATCH[0], before=refuse)
    expect(page.get_by_role("alert")).to_contain_text("not storing labels")
    page.keyboard.press("c")
    assert read_labels(save_labels(page, tmp_path / "labels.json"))[0].step == 4


def test_the_overview_ranks_agents_and_filters_runs(show):
    page = show(*BATCH)
    names = page.locator("#runs button")
    expect(page.locator("#agents button")).to_have_text(["Coder", "Planner", "Tester"])
    expect(page.locator("#agents tr").first).to_contain_text("2 runs · 67%")
    page.select_option("#run-order", "sure")
    expect(names).to_have_text(["beta", "gamma", "alpha"])
    page.click("#agents >> text=Coder")
    expect(names).to_have_text(["gamma", "alpha"])
    page.keyboard.type("jj\nc]")
    expect(page.locator("#run h1")).to_have_text("gamma")
    page.keyboard.press("a")
    page.check("#only-unlabelled")
    expect(names).to_have_text(["gamma"])
    page.click("#agents >> text=Coder")
    page.keyboard.type("/beta says\n\n")
    expect(page.locator("#run h1")).to_have_text("beta")
    page.go_back()
    expect(names).to_have_text(["beta"])
    expect(names).to_be_visible()


def test_a_long_list_of_runs_is_paged(show):
    page = show(*(attribute(make_run(f"run {index}", 2), (0,)) for index in range(250)))
    expect(page.locator("#runs tr")).to_have_count(100)
    page.keyboard.type("G\n")
    expect(page.locator("#run h1")).to_have_text("run 249")
    page.keyboard.press("a")
    page.click("#earlier-runs")
    expect(page.locator("#runs :focus")).to_have_text("run 199")
    page.keyboard.press("j")
    expect(page.locator("#runs :focus")).to_have_text("run 200")
    expect(page.locator("#runs tr")).to_have_count(50)


def test_log_text_stays_text(show, tmp_path):
    awkward = awkward_attribution()
    page = show(awkward, BATCH[0], logs=AWKWARD_TEXT)
    expect(page.locator("#runs")).to_contain_text("<b>bold</b> &amp; $script")
    page.keyboard.type(".c/<img\n")
    expect(selected(page).locator("pre")).to_contain_text("</script><!--<script><img src=x")
    expect(selected(page).locator("pre")).to_contain_text(r"\x00 \u202e \ud800 é 日本")
    [run] = apply_labels([awkward.trajectory], save_labels(page, tmp_path / "labels.json"))
    assert run.label == Label(0, AWKWARD_TEXT)
    expect(page.locator("img")).to_have_count(0)
    assert page.title().endswith("StepFinder")


def test_the_policy_refuses_markup_from_strings(browser, tmp_path):  # noqa: F811
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(write_page(tmp_path / "page.html", BATCH[0]).as_uri())
        with pytest.raises(Error, match="TrustedHTML"):
            page.evaluate("document.body.innerHTML = '<p>'")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_themes_are_readable_at_every_heat(show, scheme):
    run = make_run(length=30, step_3={"error": True, "kind": StepKind.TOOL_RESULT})
    ramp = tuple(index / 435 for index in range(30))
    page = show(replace(attribute(run, warnings=("Odd.",)), probabilities=ramp), BATCH[0])
    page.emulate_media(color_scheme=scheme)
    for keys in (".c/says\n", "a", "?"):
        page.keyboard.type(keys)
        assert 4.5 <= page.evaluate(LOWEST_CONTRAST) <= 21
    colours = {"light": "rgb(244, 245, 247)", "dark": "rgb(14, 17, 22)"}
    expect(page.locator("body")).to_have_css("background-color", colours.pop(scheme))
    page.keyboard.press("Escape")
    page.keyboard.press("t")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", *colours.values())


def test_a_narrow_window_needs_no_sideways_scrolling(show):
    page = show(awkward_attribution("w" * 500), BATCH[0], viewport={"width": 360, "height": 700})
    for keys in ("", ".c", "]G"):
        page.keyboard.type(keys)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(selected(page)).to_be_in_viewport()
