"""The log's writer, in a process of its own."""

import json
import subprocess
import sys

START = """
import threading
from jobdri_tasks.observe import logs
from jobdri_tasks.settings import Settings
logs.configure(Settings())
"""


def events(script):
    command = [sys.executable, "-c", START + script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
    assert "비밀" not in done.stderr
    return [json.loads(line)["event"] for line in done.stderr.splitlines()]


def test_a_line_with_a_lone_surrogate_is_written_and_so_are_the_others():
    script = r"logs.info('before'); logs.info('odd', path='공고\udcff.json'); logs.info('after')"
    assert events(script) == ["before", "odd", "after"]


def test_a_thread_that_crashes_leaves_one_line_without_the_errors_text():
    assert events("threading.Thread(target=int, args=['비밀']).start()") == ["worker.app.crashed"]


def test_a_reader_that_has_stopped_reading_does_not_keep_the_process_from_exiting():
    script = START + "for _ in range(5000): logs.info('filler')"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as process:
        try:
            assert process.wait(15) == 0
        finally:
            process.kill()
