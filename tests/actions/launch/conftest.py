import pytest

from jobterm.actions.launch.prepare import prepare
from jobterm.actions.launch.request import Request, from_file
from jobterm.core.errors import BadInput


@pytest.fixture
def prepared(jobterm, context):
    """What launching q.toml would do. No remote is asked, and nothing is started."""

    def prepared(text, **options):
        jobterm.write("q.toml", text)
        return prepare(context, Request(from_file("q.toml"), **options), offline=True)

    return prepared


@pytest.fixture
def refusal(prepared):
    def refusal(text, **options):
        with pytest.raises(BadInput) as raised:
            prepared(text, **options)
        return str(raised.value)

    return refusal


@pytest.fixture
def stored(prepared, context):
    """Put a file's jobs in the store, where no runner hears of them."""

    def stored(text, change=lambda job: job):
        jobs = prepared(text).jobs
        context.store.reserve(len(jobs))
        context.store.add([change(job) for job in jobs], {})

    return stored
