"""The manual's commands and code run as written, and the stubs match the native module."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"


@pytest.mark.parametrize("page", ["guide-research.md", "guide-engineering.md", "python.md"])
def test_every_block_of_a_page_runs(page):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)
    assert len(blocks) >= 3
    names = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        else:
            script = f'crosspose() {{ "$0" -m crosspose "$@"; }}\n{code}'
            done = subprocess.run(["sh", "-ec", script, sys.executable], capture_output=True, text=True)
            assert done.returncode == 0 and not done.stderr, code


def test_the_stubs_describe_the_native_module():
    command = [sys.executable, "-m", "mypy.stubtest", "crosspose._native", "--mypy-config-file", "mypy.ini"]
    Path("mypy.ini").write_text("[mypy]\nignore_missing_imports = True\n")
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
