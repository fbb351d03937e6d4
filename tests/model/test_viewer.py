import http.client
import shutil
import threading

import pytest

from jetview.viewer.server import Viewer

NAME = "<img src=x onerror=alert(1)>.jv"


@pytest.fixture(scope="module")
def viewer(model):
    with Viewer(model, NAME) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("path", "host", "status"),
    [
        ("/view?pan=10&tilt=-50", "localhost", 200),
        ("/view?pan=nan", "localhost", 400),
        ("/view?mode=x", "localhost", 400),
        ("/../server.py", "localhost", 404),
        ("/model", "elsewhere.example", 403),
    ],
)
def test_requests(viewer, path, host, status):
    connection = http.client.HTTPConnection(*viewer.server_address)
    connection.request("GET", path, headers={"Host": host})
    assert viewer.server_address[0] == "127.0.0.1" and connection.getresponse().status == status
    connection.close()


@pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs Chromium and its driver")
def test_dragging_and_switching_in_chromium(viewer):
    webdriver = pytest.importorskip("selenium.webdriver")
    from selenium.webdriver.support.wait import WebDriverWait

    options = webdriver.ChromeOptions()
    for argument in (
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--window-size=900,900",
    ):
        options.add_argument(argument)
    with webdriver.Chrome(
        options, webdriver.ChromeService(shutil.which("chromedriver"))
    ) as browser:
        browser.get(viewer.url)
        view, pose, wait = (
            browser.find_element("id", "view"),
            browser.find_element("id", "pose"),
            WebDriverWait(browser, 30, 0.05),
        )
        wait.until(lambda _: pose.text == "pan 0.0°, tilt 20.0°")
        assert NAME in browser.find_element("id", "name").text
        pictures = {view.screenshot_as_png}
        webdriver.ActionChains(browser).drag_and_drop_by_offset(view, -100, 50).perform()
        wait.until(lambda _: pose.text == "pan 40.0°, tilt 40.0°")
        pictures.add(view.screenshot_as_png)
        for mode in ("graph", "reconstruction"):
            browser.find_element("css selector", f"input[value={mode}]").click()
            wait.until(lambda _, mode=mode: view.get_attribute("data-mode") == mode)
            pictures.add(view.screenshot_as_png)
        assert len(pictures) == 4 and not browser.get_log("browser")
