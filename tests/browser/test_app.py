from urllib.parse import urljoin

import pytest
from driver import Panel
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_the_app_wants_its_token_and_its_own_host(app, page):
    def status(address, **headers):
        return page.request.get(address, headers=headers, max_redirects=0).status

    assert status(app, Host="foreign.example") == 403
    for address in (urljoin(app, "/"), urljoin(app, "/?token=wrong")):
        assert status(address) == 302
        assert 'type="password"' in page.request.get(address).text()


def test_a_reload_restores_each_visitors_own_work(app, browser, page, tmp_path):
    (tmp_path / "mine.csv").write_text("x,y\n" + "".join(f"{i},{i * i}\n" for i in range(40)))
    page.goto(app)
    panel = Panel(page).at_stage(100)
    panel.upload("Upload…", tmp_path / "mine.csv")
    expect(panel.charts).to_contain_text("mine.csv: 40 rows")
    panel.settled().type("Stages", 7)
    panel.at_stage(7)
    page.reload()
    expect(panel.at_stage(7).charts).to_contain_text("mine.csv: 40 rows")
    panel.type("Stages", 9)
    panel.at_stage(9)

    with browser.new_context() as other:
        (stranger := other.new_page()).goto(app)
        expect(Panel(stranger).at_stage(100).root).not_to_contain_text("mine.csv")
    page.goto(urljoin(app, "/"))
    panel.at_stage(9)
