"""The time and memory of a whole command."""

import subprocess
import sys
import time

# From the child's own /proc entry: its resource usage would start from this process's peak.
_MEASURED = """
import atexit, pathlib, re, d2ia_tf
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1]))
d2ia_tf.main()
"""


def measure_command(title: str, folder: str, *arguments: str) -> float:
    """Prints both, and returns the seconds."""
    started = time.perf_counter()
    command = [sys.executable, "-c", _MEASURED, *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{title} failed: {result.stderr}")
    gigabytes = int(result.stdout.split()[-1]) * 1024 / 1e9
    taken = time.perf_counter() - started
    print(f"{title:<44}{taken:>6.1f} s{gigabytes:>6.2f} GB", flush=True)
    return taken
