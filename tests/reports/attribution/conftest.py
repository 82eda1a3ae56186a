import pytest

from tests.browser import browser, firefox, open_page  # noqa: F401
from tests.reports.attribution.helpers import write_page


@pytest.fixture
def show(open_page, tmp_path):  # noqa: F811
    def write_and_open(*attributions, logs=None, **options):
        return open_page(write_page(tmp_path / "page.html", *attributions, logs=logs), **options)

    return write_and_open
