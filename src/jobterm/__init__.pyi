from jobterm.api.client import Client as Client
from jobterm.api.client import job as job
from jobterm.api.client import jobs as jobs
from jobterm.api.client import launch as launch
from jobterm.api.client import run as run
from jobterm.api.executor import Executor as Executor
from jobterm.api.executor import Future as Future
from jobterm.api.jobs import Batch as Batch
from jobterm.api.jobs import Job as Job
from jobterm.core.errors import ActionFailed as ActionFailed
from jobterm.core.errors import BadInput as BadInput
from jobterm.core.errors import JobFailed as JobFailed
from jobterm.core.errors import JobtermError as JobtermError

__version__: str
