"""The real store, actions and runner, under any order of commands, job endings and crashes."""

import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from unittest.mock import patch

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from jobterm.actions import control, edit, move
from jobterm.actions.launch.launch import Request, launch
from jobterm.actions.lookup import select
from jobterm.actions.resume import Resumption, resume
from jobterm.actions.view.job_view import JobView
from jobterm.backends.base import BackendContext
from jobterm.core.errors import BadInput
from jobterm.core.files.queuefile import QueueFile
from jobterm.core.job import ACTIVE, HERE, SUCCEEDED
from jobterm.core.observation import Observation
from jobterm.core.store import disk
from jobterm.runner.client import lock_path
from jobterm.runner.context import Context
from jobterm.runner.dispatch import Runner
from tests.guarantees.world import CPUS, GPUS, Killed, World

pytestmark = pytest.mark.slow

DONE = Observation("done", exit_code=0)
FAILED = Observation("failed", "exit code 3", exit_code=3)
ENDS = [DONE, DONE, FAILED, Observation("lost")]
picks = st.integers(0, 59)
fuses = st.none() | st.none() | st.integers(0, 9)  # how far a process gets before it is killed
needs = st.fixed_dictionaries(
    {},
    optional={
        "gpus": st.integers(1, GPUS),
        "cpus": st.integers(1, CPUS),
        "lock": st.sampled_from("ab"),
        "retries": st.just(1),
    },
)
steps = st.tuples(needs, st.integers(1, 2), st.none() | picks)


class Queue(RuleBasedStateMachine):
    site = HERE

    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.folder = self.stack.enter_context(tempfile.TemporaryDirectory())
        paths = {"JOBTERM_HOME": f"{self.folder}/state", "JOBTERM_CONFIG": f"{self.folder}/config"}
        self.stack.enter_context(patch.dict(os.environ, paths))
        self.stack.enter_context(patch.object(disk, "sync"))  # no kill is a power cut
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        config = f'local.cpus = {CPUS}\ndefaults.backend = "{self.site.backend}"'
        disk.write(paths["JOBTERM_CONFIG"], config.encode())
        first = Context()
        self.stack.enter_context(disk.locked(lock_path(first)))  # so no real runner is started
        self.world = self.new_world(BackendContext(self.site, None, first.config, first.store.home))
        self.runner = self.new_runner()
        self.console = JobView(self.context())
        self.acknowledged, self.kept_back = [], set()

    def new_world(self, context):
        return World(context, self.check_start)

    def new_runner(self):
        return Runner(self.context(), wakeup=None)

    def context(self):
        context = Context()
        context._backends[self.site] = self.world.backend
        return context

    def jobs(self):
        store = self.context().store
        return [store.get(job_id) for batch in store.layout.batches() for job_id in batch]

    def pick(self, number):
        return self.acknowledged[number % len(self.acknowledged)]

    def command(self, action, number, fuse=None):
        """As a process of its own would do it. Whether it applied, and said so."""
        with suppress(Killed), self.world.killing_after(fuse):
            context = self.context()
            return action(context, select(JobView(context), [str(self.pick(number))])).rows
        return False

    @initialize(steps=st.lists(steps, min_size=1, max_size=3), in_turn=st.booleans())
    def first_launch(self, steps, in_turn):
        self.launch(steps, in_turn, False, None, None)

    @rule(
        steps=st.lists(steps, min_size=1, max_size=3),
        in_turn=st.booleans(),
        stop=st.booleans(),
        after=st.none() | picks,
        fuse=fuses,
    )
    def launch(self, steps, in_turn, stop, after, fuse):
        written = []
        for number, (keys, points, earlier) in enumerate(steps):
            before = [f"s{earlier % number}"] if number and earlier is not None else []
            before += [self.pick(after)] if after is not None and not number else []
            fixed = {"name": f"s{number}", "command": "x {n}", "sweep": {"n": f"1..{points}"}}
            written.append(keys | fixed | {"after": before})
        queue = QueueFile(written, self.folder, order="sequence" if in_turn else "any")
        queue = queue._replace(on_failure="stop" if stop else "continue")
        with suppress(Killed), self.world.killing_after(fuse):
            self.acknowledged += launch(self.context(), Request(queue)).ids

    @rule(job=picks, action=st.sampled_from([control.cancel, control.hold]), fuse=fuses)
    def keep_back(self, job, action, fuse):
        rows = self.command(action, job, fuse)
        if rows and rows[0].state not in ACTIVE:
            self.kept_back.add(self.pick(job))

    @rule(job=picks, fuse=fuses)
    def release(self, job, fuse):
        self.kept_back.discard(self.pick(job))
        self.command(control.release, job, fuse)

    @rule(job=picks, fuse=fuses)
    def resume(self, job, fuse):
        batch = self.context().store.batch_of(self.pick(job))
        self.kept_back -= {j.id for j in self.jobs() if j.id in batch and j.state == "cancelled"}
        self.command(lambda context, rows: resume(context, rows, Resumption()), job, fuse)

    @rule(job=picks, where=st.sampled_from(["top", "bottom"]), fuse=fuses)
    def move(self, job, where, fuse):
        with suppress(BadInput):
            self.command(lambda context, rows: move.move(context, rows, where).done, job, fuse)

    @rule(job=picks, keys=needs, after=st.none() | picks, fuse=fuses)
    def edit(self, job, keys, after, fuse):
        flags = keys | ({} if after is None else {"after": [str(self.pick(after))]})
        with suppress(BadInput):  # it would wait for itself
            if self.command(lambda context, rows: edit.edit(context, rows, flags), job, fuse):
                spec = self.context().store.get(self.pick(job)).spec
                assert {key: getattr(spec, key) for key in keys} == keys

    @precondition(lambda self: self.world.running)
    @rule(which=picks, end=st.sampled_from(ENDS), seen=st.booleans())
    def finish(self, which, end, seen):
        self.world.running[which % len(self.world.running)].end = end
        if seen:
            self.run(None)

    @rule(name=st.sampled_from(["cache", "live", "changes", "next-id"]))
    def lose_an_index(self, name):
        path = f"{self.folder}/state/{name}"
        shutil.rmtree(path) if os.path.isdir(path) else disk.discard([path])

    @rule(fuse=fuses)
    def run(self, fuse):
        try:
            with self.world.killing_after(fuse):
                pauses = (self.runner.cycle() for _ in range(100))
                assert any(pause is None or pause > 0.1 for pause in pauses), "it never rests"
        except Killed:
            self.runner = self.new_runner()
        else:
            self.check_at_rest()

    def check_start(self, job):
        others = [each.job for each in self.world.running]
        together = [job, *others]
        assert job.id not in self.kept_back and job.id not in {other.id for other in others}
        gpus = [number for each in together for number in each.attempt.gpu_ids]
        locks = [each.spec.lock for each in together if each.spec.lock]
        assert len(job.attempt.gpu_ids) == job.spec.gpu_count
        assert len(set(gpus)) == len(gpus) and len(set(locks)) == len(locks)
        assert sum(each.spec.cpus or (not each.spec.gpus) for each in together) <= CPUS
        assert all(self.world.last_end(other) == DONE for other in self.needed_by(job))
        if job.in_sequence:
            assert {each.step for each in together if each.batch_id == job.batch_id} == {job.step}

    def needed_by(self, job):
        batch = [each for each in self.jobs() if each.batch_id == job.batch_id]
        return [*job.after_ids, *(each.id for each in batch if each.step in job.after_steps)]

    def check_at_rest(self):
        jobs = self.jobs()
        running = {each.job.id for each in self.world.running}
        assert {job.id for job in jobs if job.state == "running"} == running
        for job in jobs if not running else ():
            free = job.state == "queued" and not (job.in_sequence or job.stop_on_failure)
            assert not free or any(self.world.last_end(n) != DONE for n in self.needed_by(job))

    @invariant()
    def nothing_is_lost_or_invented(self):
        jobs = {job.id: job for job in self.jobs()}
        assert len(set(self.acknowledged)) == len(self.acknowledged)
        assert jobs.keys() >= set(self.acknowledged)
        self.console.refresh()
        for job in jobs.values():
            if job.state in ("done", "failed", "lost"):
                end = self.world.last_end(job.id)
                assert (job.state, job.attempt.exit_code) == (end.state, end.exit_code)
            shown = self.console.table.rows.get(job.id)
            assert shown.state == job.state if shown else job.attempt.outcome

    def teardown(self):
        """After one last round of failures, with all released and resumed, every job gets done."""
        with self.stack:
            self.run(None)
            for process in self.world.running:
                process.end = FAILED
            self.run(None)
            self.kept_back.clear()
            self.acknowledged = [job.id for job in self.jobs()]
            for _ in range(len(self.acknowledged) + 2):
                for number, job in enumerate(self.jobs()):
                    if job.state == "held":
                        self.release(number, None)
                    elif job.attempt.outcome and job.state not in SUCCEEDED:
                        self.resume(number, None)
                self.run(None)
                for process in self.world.running:
                    process.end = DONE
                self.run(None)
                if all(job.state == "done" for job in self.jobs()):
                    return
            raise AssertionError([(job.id, job.state) for job in self.jobs()])


TestQueue = Queue.TestCase
TestQueue.settings = settings(
    max_examples=int(os.environ.get("MODEL_EXAMPLES", 60)),
    stateful_step_count=30,
    phases=[Phase.generate],  # shrinking takes many minutes, and a run is short enough to read
)
