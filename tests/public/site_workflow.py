"""The site's workflow under act. test_site_workflow.py runs this with no network."""

import shutil

import pytest

from enginebench.launch.machine import Machine
from tests.automation.conftest import forge  # noqa: F401
from tests.support.act import act

pytestmark = pytest.mark.system
TOOLS = Machine().cache / "tools"  # Where act is, before the test gets a cache of its own.


def test_the_site_is_built_although_a_source_is_unreachable(sources, forge):  # noqa: F811
    sources.cache.mkdir()
    (sources.cache / "tools").symlink_to(TOOLS)
    sources.publish_duel("absent", vllm=4313)
    sources.publish_duel("acme", vllm=7769)
    shutil.rmtree(sources.remotes / "absent")
    files = (sources.project / "analysis/sources").glob("*.yaml")
    forge.begin({f"analysis/sources/{path.name}": path.read_text() for path in files})

    done = act(forge, "site.yml", "push")
    assert done.returncode == 0
    assert "error: absent: https://forge.invalid/absent" in done.stdout
    site = "".join(path.read_text() for path in (done.artifacts / "deployed").rglob("*.html"))
    assert "7,777" in site and "4,321" not in site
