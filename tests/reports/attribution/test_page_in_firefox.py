"""One pass through the page in Firefox, whose storage and downloads differ from Chromium's."""

import json

from stepfinder.data.labels import apply_labels
from stepfinder.trajectory import Label
from tests.reports.attribution.helpers import (
    BATCH,
    RUNS,
    attribute,
    finding,
    labels_file,
    make_run,
    write_page,
)


def test_from_a_cause_to_a_saved_label(firefox, tmp_path):
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.support.wait import WebDriverWait

    def find(selector):
        return firefox.find_element("css selector", selector)

    def press(keys):
        ActionChains(firefox).send_keys(keys.replace("\n", Keys.ENTER)).perform()

    until = WebDriverWait(firefox, 30, poll_frequency=0.05).until
    looping, elsewhere = make_run("looping"), make_run("elsewhere")
    found = attribute(looping, findings=(finding(looping, 7, "loop", (7, "number 7")),))
    firefox.get(write_page(tmp_path / "page.html", *BATCH, found).as_uri())
    find(".cause").click()
    find("#runs button").click()
    assert find('.step[aria-current="true"] mark.quote').text == "number 7"
    press("cyretry\nrNo new page.\n/number 9\n")
    assert find("#search-count").text == "1 of 1 step"
    earlier = tmp_path / "earlier.json"
    earlier.write_text(json.dumps(labels_file((elsewhere, 2), reason="kept")), encoding="utf-16")
    find("#labels-file").send_keys(str(earlier))
    until(lambda _: "Added 1 label" in find("#message").text)

    write_page(tmp_path / "page.html", found, *BATCH[1:])
    firefox.refresh()
    find("#save").click()
    download = tmp_path / "stepfinder-labels.json"
    until(lambda _: download.exists() and download.stat().st_size)
    assert [run.label for run in apply_labels([looping, elsewhere, RUNS[0]], download)] == [
        Label(7, "Coder", "No new page.", type="retry"),
        Label(2, "Tester", "kept"),
        None,
    ]
