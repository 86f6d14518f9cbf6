"""The installed package: its command, its imports and its documentation."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import upheld
from support import DESK, ROOT

COMMAND = Path(sys.executable).with_name("upheld")


@pytest.mark.parametrize(("trace", "code"), [("clean.json", 0), ("double-refund.json", 1), ("absent.json", 2)])
def test_the_command_gives_its_verdict(trace, code):
    finished = subprocess.run([COMMAND, "check", f"traces/{trace}"], cwd=DESK, capture_output=True, encoding="utf-8")
    assert finished.returncode == code
    assert ("called 2×" in finished.stdout) == (code == 1)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_ctrl_c_stops_the_command(tmp_path):
    os.mkfifo(pipe := tmp_path / "trace.json")

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    # Opening a pipe waits for its reader, so the engine is running by then.
    with subprocess.Popen([COMMAND, "show", pipe], preexec_fn=as_in_a_terminal) as process, pipe.open("w"):
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT


def test_importing_loads_nothing_slow():
    program = "import sys; known = set(sys.modules); from upheld import expect; print(*set(sys.modules) - known)"
    loaded = subprocess.check_output([sys.executable, "-I", "-c", program], text=True).split()
    assert {name.split(".")[0] for name in loaded} <= {"upheld", "__future__"}


def test_types_are_shipped():
    assert {"py.typed", "_native.pyi"} <= {path.name for path in Path(upheld.__file__).parent.iterdir()}


def test_the_examples_in_the_docs(pytester):
    pages = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ["libraries.md", "guard.md"])
    blocks = re.findall(r"```python\n(.*?)```", pages, re.DOTALL)
    shutil.copytree(DESK, pytester.path / "examples/refund-desk")
    pytester.makepyfile(**{f"test_example_{number}": block for number, block in enumerate(blocks)})
    result = pytester.runpytest_inprocess("--upheld-strict", "--disable-plugin-autoload", "-pupheld._pytest_plugin")
    result.assert_outcomes(passed=sum(block.count("def test_") for block in blocks))
