"""The console in headless Chromium, against real servers on SQLite."""

import json
import os
import re
import shutil
import subprocess
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.processes import PATIENCE, Command
from tests.service.model_calls import TITANIC, import_stump, ok, train

pytestmark = pytest.mark.long

ADMIN_KEY = "an-admin-key-for-the-console"
NARROW = {"width": 360, "height": 740}
MARKUP = '<img src=x onerror="alert(1)">'
QUOTES = "it's $(echo no) `x` \\ </option><script>alert(2)</script>"
LONG_LABEL = 2**53 + 1


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@contextmanager
def serving(folder, *options, **settings):
    url = f"sqlite:///{folder}/treeserve.db"
    server = Command(["serve", "--port", "0", *options], url, folder / "log", **settings)
    try:
        with closing(server.connect()) as client:
            yield client
    finally:
        server.kill()


@pytest.fixture(scope="module")
def open_service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("open")) as client:
        yield client


@pytest.fixture
def page(browser):
    """Fails on any error in the browser but the statuses in `page.refusals`, and on any dialog."""
    with closing(browser.new_context()) as context:
        page, errors = context.new_page(), []
        page.refusals = []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))

        def answer(dialog):
            if dialog.type != "confirm":
                errors.append(dialog.message)
            dialog.accept()

        page.on("dialog", answer)
        yield page
    refused = r"Failed to load resource: the server responded with a status of (\d+) .*"
    assert [re.sub(refused, r"\1", error) for error in errors] == [*map(str, page.refusals)]


def role(page, kind, name):
    return page.get_by_role(kind, name=name, exact=True)


def labelled(page, text):
    return page.get_by_label(text, exact=True)


def row(page, table, text):
    return role(page, "region", table).get_by_role("row").filter(has_text=text)


def settled(page, title):
    """Waits for a page and all its parts, and checks that it fits the window."""
    expect(page.locator("h1")).to_contain_text(title)
    expect(page.locator("main[aria-busy], .waiting")).to_have_count(0)
    assert page.get_by_role("alert").all_inner_texts() == []
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
    unlabelled = "controls => controls.filter(control => !control.labels.length).length"
    assert page.locator("input, select, textarea").evaluate_all(unlabelled) == 0


def upload(page, name, text):
    file = {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": text.encode()}
    labelled(page, "File").set_input_files(file)
    role(page, "button", "Upload").click()


def run_the_curl_line(page, **variables):
    line = page.locator(".command").inner_text()
    environment = {"PATH": os.environ["PATH"], **variables}
    return json.loads(subprocess.check_output(["sh", "-c", line], env=environment, timeout=60))


def download(page, button):
    with page.expect_download() as arriving:
        role(page, "button", button).click()
    return arriving.value.path().read_bytes()


def tab_to(page, element):
    element.wait_for()
    for _ in range(80):
        if element.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {element}")


def press(page, element, key="Enter"):
    tab_to(page, element)
    page.keyboard.press(key)


def type_in(page, label, text):
    tab_to(page, labelled(page, label))
    page.keyboard.type(text)


def test_the_page_allows_only_its_own_files(open_service):
    policy = open_service.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "require-trusted-types-for 'script'" in policy
    assert not re.search(r"unsafe|http|\*", policy)
    assert open_service.get("/console/assets/main.js").headers["Cache-Control"] == "no-cache"


def test_from_a_file_to_a_release_by_keyboard_in_a_narrow_window(page, open_service):
    page.set_viewport_size(NARROW)
    page.goto(str(open_service.base_url))
    settled(page, "Models")
    press(page, role(page, "link", "Datasets"))
    settled(page, "Datasets")
    with page.expect_file_chooser() as choosing:
        press(page, labelled(page, "File"), "Space")
    choosing.value.set_files(TITANIC)
    press(page, role(page, "button", "Upload"))
    settled(page, "titanic")
    expect(page.locator("h1")).to_be_focused()
    expect(row(page, "Profile", "age")).to_contain_text("263 (20.1%)")

    press(page, role(page, "link", "Train a model"))
    settled(page, "Train a model")
    type_in(page, "Target", "surv")
    for feature in ("sibsp", "parch"):
        press(page, page.get_by_role("checkbox", name=feature), "Space")
    press(page, role(page, "button", "Start training"))
    tab_to(page, role(page, "link", "Read the report"))
    assert page.get_by_role("progressbar").evaluate("bar => bar.position") == 1
    settled(page, "Training: titanic")

    page.keyboard.press("Enter")
    settled(page, "titanic version 1")
    first = open_service.get("/v1/models/titanic").json()
    assert first["request"]["features"] == ["pclass", "sex", "age"]
    error = f"{first['report']['validation']['metrics']['error']:.1%}"
    expect(role(page, "region", "Metrics")).to_contain_text(error)
    expect(row(page, "Rules", "sex in")).to_have_count(first["report"]["leaves"])
    plots = open_service.get("/v1/models/titanic/plots").json()["items"]
    drawn = "images => images.filter(image => image.naturalWidth).map(image => image.alt)"
    assert {*page.locator("main img").evaluate_all(drawn)} == {plot["title"] for plot in plots}
    tab_to(page, labelled(page, "Depth"))
    with page.expect_response(re.compile(r"tree\.svg\?depth=1$")) as redrawn:
        page.keyboard.type("1\n")
    assert redrawn.value.ok

    press(page, role(page, "link", "Predict"))
    for feature, text in {"pclass": "1", "sex": "f", "age": "29\n"}.items():
        type_in(page, feature, text)
    expect(row(page, "Probabilities", "lived")).to_contain_text("93.2%")
    expect(row(page, "Contributions", "sex")).to_contain_text("female")
    expect(page.locator("ol")).to_contain_text("sex")
    expect(page.locator("#announcements")).to_have_text("Prediction: lived")
    settled(page, "titanic version 1")
    assert run_the_curl_line(page)["predictions"][0]["prediction"] == "lived"

    train(open_service, "titanic", TITANIC.read_text(), target="survived")
    press(page, role(page, "link", "Versions"))
    expect(row(page, "Versions side by side", "Error, validation")).to_contain_text(error)
    expect(page.get_by_text("not scored alike")).to_be_visible()
    type_in(page, "Version", "2")
    press(page, role(page, "button", "Move the alias"))
    expect(page.get_by_text("titanic@live now points at version 2.")).to_be_visible()
    settled(page, "titanic version 1")
    assert open_service.get("/v1/models/titanic").json()["version"] == 2


def test_markup_stays_text_and_labels_stay_exact(page, open_service):
    page.set_viewport_size(NARROW)
    page.goto(f"{open_service.base_url}/#/datasets")
    lines = [f"{MARKUP}\t__proto__\tflag\tcode\t<b>y</b>"]
    for index in range(120):
        odd, code = index % 2, LONG_LABEL + index % 5
        level, flag = (MARKUP, QUOTES)[odd], str(index % 3 == 0).lower()
        lines.append(f"{level}\t1,{index % 7}25\t{flag}\t{code}\t{LONG_LABEL - 1 + odd}")
    upload(page, "hostile", "\n".join(lines))
    page.refusals.append(422)
    expect(page.get_by_role("alert")).to_contain_text("?decimal=")
    expect(labelled(page, "Decimal mark")).to_be_focused()
    labelled(page, "Decimal mark").select_option("Comma: 1.234,5")
    role(page, "button", "Upload").click()
    settled(page, "hostile")
    expect(row(page, "Profile", MARKUP)).to_contain_text(QUOTES)
    expect(role(page, "region", "First rows")).to_contain_text(str(LONG_LABEL))

    role(page, "link", "Train a model").click()
    labelled(page, "Target").select_option("<b>y</b>")
    labelled(page, "Task").select_option("Classification")
    page.get_by_text("Advanced").click()
    advanced = labelled(page, "More of the request, as JSON")
    advanced.fill("{oops")
    role(page, "button", "Start training").click()
    expect(page.get_by_role("alert")).to_contain_text("advanced JSON")
    codes = {"kind": "ordered", "levels": [LONG_LABEL + step for step in range(5)]}
    advanced.fill(json.dumps({"columns": {"code": codes}, "learner": {"max_depth": 2}}))
    role(page, "button", "Start training").click()
    role(page, "link", "Read the report").click()
    settled(page, "hostile version 1")
    expect(row(page, "Rules", str(LONG_LABEL))).to_contain_text(json.dumps(MARKUP))
    assert page.locator("main b, main script, main svg, img[src=x]").count() == 0

    role(page, "link", "Predict").click()
    labelled(page, MARKUP).select_option(label=QUOTES)
    labelled(page, "__proto__").fill("1,125")
    labelled(page, "flag").select_option(label="false")
    labelled(page, "code").select_option(label=str(LONG_LABEL))
    with page.expect_request("**/predict") as sent:
        role(page, "button", "Predict").click()
    typed = {MARKUP: QUOTES, "__proto__": "1,125", "flag": False, "code": LONG_LABEL}
    assert json.loads(sent.value.post_data) == {"rows": [typed]}
    expect(page.locator("dd")).to_have_text(str(LONG_LABEL))
    settled(page, "hostile version 1")
    reply = run_the_curl_line(page)
    assert (reply["predictions"][0]["prediction"], reply["warnings"]) == (LONG_LABEL, [])


def test_a_linear_model_of_booleans(page, open_service):
    table = "x,y\n" + "".join(f"{x},{str(x % 7 < x / 12).lower()}\n" for x in range(80))
    train(open_service, "flags", table, target="y", learner={"method": "linear"})
    page.goto(f"{open_service.base_url}/#/models/flags")
    settled(page, "flags version 1")
    expect(role(page, "region", "Coefficients").locator("tbody tr")).to_have_count(2)
    role(page, "link", "Predict").click()
    labelled(page, "x").fill("0")
    role(page, "button", "Predict").click()
    expect(page.locator("dd")).to_have_text("false")
    expect(page.get_by_text("the log odds of true")).to_be_visible()

    labelled(page, "x").fill("many")
    role(page, "button", "Predict").click()
    page.refusals.append(422)
    expect(page.get_by_role("alert")).to_contain_text('"x" is "many"')
    expect(page.locator("dd")).to_have_count(0)


def test_comparing_pruning_and_deleting(page, open_service):
    ok(open_service.post("/v1/datasets?name=rivals", content=TITANIC.read_text()), 201)
    page.set_viewport_size(NARROW)
    page.goto(f"{open_service.base_url}/#/datasets/rivals/train")
    labelled(page, "Target").select_option("survived")
    page.get_by_text("Compare with other methods").click()
    role(page, "checkbox", "Linear model").check()
    role(page, "button", "Start training").click()
    role(page, "link", "Read the report").wait_for()
    settled(page, "Comparison: rivals")
    result = ok(open_service.get(f"/v1/jobs/{page.url.rpartition('/')[2]}"))["result"]
    assert [each["name"] for each in result["candidates"]] == ["cart", "linear"]
    for each in result["candidates"]:
        expect(row(page, "Ranking", each["name"])).to_contain_text(f"{each['value']:.1%}")

    role(page, "link", "Read the report").click()
    labelled(page, "Size").select_option(index=1)
    role(page, "button", "Prune").click()
    expect(page.locator("h1")).to_contain_text("rivals version 2")
    assert ok(open_service.get("/v1/models/rivals@2"))["report"]["leaves"] == 2

    for version, button in (2, "Delete version 2"), (1, "Delete the whole model"):
        assert open_service.get(f"/v1/models/rivals@{version}").is_success
        page.goto(f"{open_service.base_url}/#/models/rivals@{version}/versions")
        settled(page, f"rivals version {version}")
        role(page, "button", button).click()
        settled(page, "Models")
        assert open_service.get(f"/v1/models/rivals@{version}").status_code == 404
    page.goto(f"{open_service.base_url}/#/datasets/rivals")
    role(page, "button", "Delete the dataset").click()
    settled(page, "Datasets")
    assert open_service.get("/v1/datasets/rivals").status_code == 404


def test_a_running_job_shows_progress_and_can_be_cancelled(page, open_service):
    open_service.post("/v1/datasets?name=slow", content=TITANIC.read_text()).raise_for_status()
    slow = {"learner": {"method": "forest", "trees": 2000}, "validation": {"folds": 100}}
    job = {"model": "slow", "dataset": "slow", "target": "survived", **slow}
    job_id = open_service.post("/v1/jobs", json=job).raise_for_status().json()["id"]
    page.goto(f"{open_service.base_url}/#/jobs/{job_id}")
    expect(page.get_by_role("progressbar")).to_have_attribute("value", re.compile("^[1-9]"))
    expect(page.locator(".badge")).to_have_text("running")
    press(page, role(page, "button", "Cancel the job"))
    expect(page.locator("#announcements")).to_have_text("Job cancelled")
    assert open_service.get("/v1/models/slow").status_code == 404


def test_with_keys(page, tmp_path):
    def sign_in(key):
        labelled(page, "API key").fill(key)
        page.keyboard.press("Enter")

    # Without a worker, a job stays queued until it is cancelled.
    with serving(tmp_path, "--no-worker", admin_key=ADMIN_KEY) as client:
        client.headers["Authorization"] = f"Bearer {ADMIN_KEY}"
        import_stump(client, "copy")
        document = client.get("/v1/models/copy/document").content
        caller = client.post("/v1/keys", json={"name": "caller", "role": "predict"}).json()["key"]
        addresses = []
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(f"{client.base_url}/#/datasets")
        settled(page, "Sign in")
        sign_in("wrong")
        page.refusals += [401, 401]
        expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
        sign_in(ADMIN_KEY)
        upload(page, "table", "x,colour,y\n" + "1,red,low\n20,blue,high\n" * 10)
        role(page, "link", "Train a model").click()
        labelled(page, "Target").select_option("y")
        role(page, "button", "Start training").click()
        role(page, "button", "Cancel the job").click()
        expect(page.locator(".badge")).to_have_text("cancelled")
        assert client.get("/v1/jobs").json()["items"][0]["state"] == "cancelled"

        role(page, "link", "Models").click()
        role(page, "link", "copy").click()
        settled(page, "copy version 1")
        expect(role(page, "img", "Tree")).to_be_visible()
        expect(role(page, "img", "ROC curve")).to_have_count(0)  # an import has no dataset
        labelled(page, "Dataset").select_option(index=1)
        expect(role(page, "img", "ROC curve")).to_be_visible()
        settled(page, "copy version 1")
        assert download(page, "Download the document") == document
        assert b"CASE" in download(page, "Export as SQL")
        assert page.evaluate("() => [localStorage.length, document.cookie]") == [0, ""]

        role(page, "button", "Sign out").click()
        settled(page, "Sign in")
        assert page.evaluate("() => sessionStorage.length") == 0
        sign_in(caller)
        expect(page.get_by_text("a report needs the role train")).to_be_visible()
        role(page, "link", "Models").click()
        page.refusals += [401, 403]
        labelled(page, "Model to predict with").fill("copy")
        role(page, "button", "Open").click()
        role(page, "button", "Predict").click()
        expect(role(page, "region", "Contributions")).to_be_visible()
        assert caller not in page.content()
        assert run_the_curl_line(page, KEY=caller)["model"] == "copy"
        assert not any(key in address for key in (caller, ADMIN_KEY) for address in addresses)
        assert all(str(client.base_url) in address for address in addresses)
