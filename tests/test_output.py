import os
import signal
import stat
import subprocess
import sys

import pytest

from regionseek.output import replacing

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs file modes and signals")


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o400])
def test_a_rewritten_output_keeps_its_mode(tmp_path, mode):
    (target := tmp_path / "hits.csv").touch()
    target.chmod(mode)
    with replacing(target, (".csv",)) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == mode
        file.write(b"new")
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"new", mode)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_termination_leaves_the_old_file_and_nothing_else(tmp_path):
    (target := tmp_path / "hits.csv").write_bytes(b"old")
    script = (
        "import sys, time; from regionseek.output import replacing\n"
        "with replacing(sys.argv[1], ('.csv',)): print(flush=True); time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", script, target], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert len(list(tmp_path.iterdir())) == 2
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM
    assert [(path, path.read_bytes()) for path in tmp_path.iterdir()] == [(target, b"old")]
