import json
import subprocess
import sys
from pathlib import Path

from harness import ENVIRONMENT


def test_no_word_suffers_from_one_fault_of_each_kind():
    script = Path(__file__).parents[2] / "benchmarks" / "faults.py"
    command = [sys.executable, script, "--faults=9", "--seed=1"]
    result = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, check=False)
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
    report = json.loads(result.stdout)
    assert (report["intact_sessions"], len(report["seconds_until_captions"])) == (8, 9)
