"""The units, as systemd reads them."""

import re
import subprocess

import pytest

from harness import BINARY
from harness.daemon import ROOT

pytestmark = pytest.mark.release_build

PLAIN = (ROOT / "deploy/systemd/sidehare.service").read_text()
TEMPLATE = (ROOT / "deploy/systemd/sidehare@.service").read_text()


@pytest.fixture(params=["sidehare.service", "sidehare@orders.service"])
def unit(request, tmp_path):
    """A copy that names the binary by its path, since that is not installed."""
    text = TEMPLATE if "@" in request.param else PLAIN
    path = tmp_path / request.param
    path.write_text(re.sub(r"(?m)^(Exec\w+)=sidehare ", rf'\1="{BINARY}" ', text))
    return path


def analyze(*arguments):
    command = ["systemd-analyze", *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_systemd_has_no_complaint(unit):
    result = analyze("verify", "--man=no", "--recursive-errors=no", unit)
    # An unknown key is only a warning.
    assert (result.returncode, result.stdout) == (0, "")


def test_the_exposure_is_at_most_two(unit):
    report = analyze("security", "--offline=true", unit).stdout
    (exposure,) = re.findall(r"Overall exposure level for \S+ (\d+\.\d)", report)
    print(exposure)
    assert float(exposure) <= 2.0, report


def test_the_template_differs_only_in_its_names():
    body = TEMPLATE[TEMPLATE.index("[Unit]") :]
    assert body.replace(" for %i", "").replace("-%i", "").replace("%i", "sidehare") == PLAIN
