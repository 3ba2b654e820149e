import os
import shutil

import pytest

import in_memory
from commands import run
from logs import ROOT
from spark_seqpat.report import page as pages
from strategies import shoppers, with_dates


@pytest.fixture(scope="session")
def airflow_env(tmp_path_factory):
    """The environment of a real Airflow, which lives apart from this one."""
    if not os.environ.get("SEQPAT_AIRFLOW"):
        pytest.skip("set SEQPAT_AIRFLOW to an airflow command that has the Spark provider")
    env = {
        "AIRFLOW_HOME": str(tmp_path_factory.mktemp("airflow")),
        "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "jobs"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
    }
    run(os.environ["SEQPAT_AIRFLOW"], "db", "migrate", env=os.environ | env)
    return env


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    """Every test also fails on a console error, or on a request for anything but the file."""
    page, complaints, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda asked: "report.html" in asked.url or complaints.append(asked.url))

    def go(tables, view=""):
        path.write_text(pages.report_html(tables))
        page.goto("about:blank")
        page.goto(path.as_uri() + view)
        return page

    yield go
    page.close()
    assert complaints == []


@pytest.fixture(scope="session")
def shop():
    options = {"min_count": 12, "max_items": 2, "max_gap": "150d", "where": "paid = 1"}
    return in_memory.mine_tables(with_dates(shoppers(0)), links=True, **options)


@pytest.fixture(scope="session")
def named():
    chains = [
        ["red mug", "blue bag", "=cake"],
        ["red bag", "Crème brûlée"],
        ["red bag large", "50’s “retro” tin", "red bag large"],
        ["red bag large", "tea + cup → set"],
    ]
    histories = [[(t, {item}) for t, item in enumerate(chain)] for chain in chains * 2]
    return in_memory.mine_tables(histories, min_count=2, links=True)
