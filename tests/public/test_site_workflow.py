import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.act import isolated
from tests.support.processes import REPOSITORY
from tests.support.tools import tool


@pytest.mark.real
@pytest.mark.system
def test_the_site_workflow_fetches_the_sources_under_act(tmp_path):
    tool("act")
    inner = ("pytest", "-p", "no:cacheprovider", "--basetemp", tmp_path, Path(__file__).with_name("site_workflow.py"))
    env = {name: value for name, value in os.environ.items() if name != "PYTEST_ADDOPTS"}
    done = subprocess.run(
        isolated(sys.executable, "-m", *inner), cwd=REPOSITORY, env=env, capture_output=True, text=True, timeout=550
    )
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr
