"""Sampling what this machine's jobs use. Elsewhere the run script does, but here that would add to
the gap between jobs."""

import subprocess
from collections.abc import Iterable
from contextlib import suppress
from shlex import join, quote

from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.script.supervision import FIRST_SAMPLE, SAMPLE_EVERY
from jobterm.core import clock
from jobterm.core.job import Job
from jobterm.runner.metrics.summaries import usage_path


class Sampler:
    def __init__(self) -> None:
        self._sampled: dict[str, float] = {}  # when, by token
        self._child: subprocess.Popen[bytes] | None = None

    def sample(self, running: Iterable[Job]) -> None:
        """Start sampling the jobs that are due, unless the last round still goes on."""
        if self._child and self._child.poll() is None:
            return
        now, before, lines = clock.now(), self._sampled, []
        self._sampled = {}
        for job in running:
            attempt = job.attempt
            first = (attempt.started or now) + FIRST_SAMPLE - SAMPLE_EVERY
            last = self._sampled[attempt.token] = before.get(attempt.token, first)
            if now - last >= SAMPLE_EVERY:
                self._sampled[attempt.token] = now
                words = [attempt.token, "0", "0", ",".join(map(str, attempt.gpu_ids))]
                lines.append(f"sample {join(words)} >>{quote(usage_path(job))}\n")
        if lines:
            script, quiet = shell_file("processes") + shell_file("sample"), subprocess.DEVNULL
            with suppress(OSError):
                argv = ["/bin/sh", "-c", script + 'for line do eval "$line"; done', "sh", *lines]
                self._child = subprocess.Popen(argv, stdin=quiet, stdout=quiet, stderr=quiet)
