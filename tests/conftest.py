import os
from functools import cache
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@cache
def java_problem():
    from sparkrules.errors import InputError
    from sparkrules.spark.session import require_java

    try:
        return require_java()
    except InputError as error:
        return str(error)


def pytest_runtest_setup(item):
    if (item.get_closest_marker("spark") or "spark" in item.fixturenames) and java_problem():
        unavailable(java_problem())


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets and acceptance cases beside the checkout."""
    if not SHARED.is_dir():
        unavailable("the folder ../shared is absent")
    return SHARED
