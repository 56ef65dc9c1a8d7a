from urllib.parse import urljoin

import numpy as np
import pandas as pd
import pytest
from driver import Panel
from numpy.testing import assert_allclose
from playwright.sync_api import expect

from boostlab import BoostedRegressor, Lab, split_table

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def large_csv(tmp_path_factory):
    frame = pd.DataFrame(np.random.default_rng(0).random((160_000, 3)), columns=["T (K)", "b", "c"])
    frame["y"] = 3 * frame["T (K)"] + np.sin(6 * frame["b"])
    frame.to_csv(path := tmp_path_factory.mktemp("upload") / "large.csv", index=False)
    assert path.stat().st_size > 12e6
    return path, frame


@pytest.fixture(params=["jupyterlab", "voila"])
def panel(request, page):
    if request.param == "voila":
        page.goto(request.getfixturevalue("app"))
        return Panel(page).at_stage(100)
    return request.getfixturevalue("server").open(page, "import boostlab\nboostlab.Lab()").run().at_stage(100)


def test_upload_fit_and_download(panel, large_csv):
    path, frame = large_csv
    panel.upload("Upload…", path)
    expect(panel.charts).to_contain_text("large.csv: 160,000 rows, 4 columns")
    panel.type("Formula", "3 * `T (K)`")
    expect(panel.field("Base").locator("option:checked")).to_have_text("Formula")
    panel.settled().press("Export and save")
    rows = pd.read_csv(panel.download("Rows (CSV)"))
    train, test = split_table(frame)
    model = BoostedRegressor(base="3 * `T (K)`", random_state=0).fit(train.drop(columns="y"), train["y"])
    assert_allclose(rows["prediction"], model.predict(frame), atol=1e-9)
    assert list(rows.index[rows["split"] == "held-out"]) == list(test.index)


def test_failed_uploads_leave_the_work_and_saved_work_comes_back(app, page, tmp_path):
    page.goto(app)
    panel = Panel(page).at_stage(100)
    scores = panel.table()
    panel.press("Export and save")
    saved = panel.download("Save work")
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(201_000_000)
    panel.upload("Upload…", tmp_path / "huge.csv")
    expect(panel.status).to_contain_text("limited to 200 MB")
    (tmp_path / "days.csv").write_text("day,y\n" + "".join(f"0{i}/02/2024,{i}\n" for i in range(1, 9)))
    panel.upload("Upload…", tmp_path / "days.csv")
    expect(panel.status).to_contain_text("dayfirst")
    assert panel.table() == scores
    panel.type("Reading options", "dayfirst = True")
    expect(panel.charts).to_contain_text("2024-02-03")
    panel.upload("Open work…", saved)
    expect(panel.field("Formula").locator("input")).to_have_value("0.5 * x")
    assert panel.settled().table() == scores


def test_a_visitor_to_the_app_can_neither_run_code_nor_read_files(app, page, tmp_path):
    with page.expect_websocket() as opened:
        page.goto(app)
    Panel(page).at_stage(100)
    for route in ("secret.png", "voila/files/secret.png", "voila/files/boostlab.ipynb", "api/contents/secret.png"):
        assert page.request.get(urljoin(app, route)).status in (403, 404)
    ask = """([url, code]) => new Promise((resolve) => {
        const socket = new WebSocket(url.split("?")[0]);
        const send = (msg_type, content) => socket.send(JSON.stringify({
            channel: "shell", content, metadata: {}, parent_header: {},
            header: {msg_id: msg_type, msg_type, session: "visitor", username: "", version: "5.3"}}));
        socket.onopen = () => { send("execute_request", {code, silent: false}); send("kernel_info_request", {}); };
        socket.onmessage = ({data}) => data.includes?.("kernel_info_reply") && resolve();
    })"""
    page.evaluate(ask, [opened.value.url, f"open({str(tmp_path / 'ran')!r}, 'w')"])
    assert not (tmp_path / "ran").exists()


def test_the_report_scrubs_offline(page, tmp_path):
    lab = Lab("nuclear", n_stages=20)
    lab.export(tmp_path / "report.html")
    page.context.set_offline(True)
    page.goto((tmp_path / "report.html").as_uri())
    page.locator(".boostlab-stage").fill("7")
    lab.stage = 7
    for tab in page.locator("nav button").all():
        tab.click()
        expect(page.locator(".boostlab-charts")).to_have_attribute("data-stage", "7")
    assert float(page.locator(".boostlab-scores td").nth(1).inner_text()) == pytest.approx(lab.scores.iloc[1, 0], 1e-3)
