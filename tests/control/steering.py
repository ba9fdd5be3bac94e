"""Jobs that run while a test steers them."""

import json
import os
import signal
import subprocess
import time

import pytest
from harness import GPUPROF, Recording, gpuprof, program


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def numbers(path):
    return sorted(row["grid_x"] for row in Recording(path).table("kernels"))


class Run:
    """One `gpuprof record` of steered.c, unless another command is given."""

    def __init__(self, path, options, command, env, launcher):
        self.process = subprocess.Popen(
            [*map(str, (*launcher, GPUPROF, "record", "-o", path, *options, "--", *command))],
            env={**os.environ, **{key: str(value) for key, value in env.items()}},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.greeting = self.process.stdout.readline()
        assert self.greeting, self.process.stderr.read()

    @property
    def pid(self):
        return int(self.greeting)

    def send(self, line):
        self.process.stdin.write(f"{line}\n")
        self.process.stdin.flush()

    def do(self, *lines):
        """Returns the answer to the last."""
        for line in lines:
            self.send(line)
            answer = int(self.process.stdout.readline())
        return answer

    def is_paused(self):
        return bool(self.do(f"paused {self.do('now')}"))

    def finish(self, status=0):
        """Returns what was said on stderr."""
        stderr = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == status, stderr
        return stderr

    def kill(self):
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()


class Job:
    def __init__(self, path):
        self.path = path
        self.runs = []

    def run(self, *options, rank=None, of=None, command=None, env=None, launcher=()):
        env = {**(env or {}), **({} if rank is None else {"RANK": rank, "WORLD_SIZE": of})}
        command = command or [program("steered")]
        self.runs.append(Run(self.path, ("--job", "one", *options), command, env, launcher))
        return self.runs[-1]

    def ranks(self, count, *options):
        return [self.run(*options, rank=rank, of=count) for rank in range(count)]

    def ctl(self, *words, **options):
        return gpuprof("ctl", self.path, *words, **options)

    def status(self):
        return json.loads(self.ctl("status", "--json").stdout)

    def finish(self):
        """Returns the numbers of the kernels."""
        for run in self.runs:
            run.finish()
        assert Recording(self.path).check()["whole"]
        return numbers(self.path)


@pytest.fixture(name="job")
def job_fixture(tmp_path):
    job = Job(tmp_path / "job.gpuprof")
    yield job
    for run in job.runs:
        run.kill()
