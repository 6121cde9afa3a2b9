"""The way to a frozen job's code, under each shell and in a container."""

import shlex

import pytest

from jobterm.core.spec import Container
from tests.backends.project.helpers import write
from tests.testbed.images import apptainer_folder, busybox_image


@pytest.mark.parametrize("contained", [False, pytest.param(True, marks=pytest.mark.apptainer)])
def test_scripts_and_path_lead_to_the_copy(bench, contained):
    project, copy = bench.folder / "my project", bench.folder / "copy"
    for folder, word in (project, "edited"), (copy, "frozen"):
        write(folder, {"bin/tool": f"#!/bin/sh\necho {word}\n"})
        (folder / "bin/tool").chmod(0o755)
    top = shlex.quote(str(project))
    keys = {"setup": f"PATH={top}/bin:$PATH"}
    if contained:
        bench.environment["PATH"] += f":{apptainer_folder()}"
        keys = {"container": (Container(str(busybox_image(bench.folder / "image")), **keys),)}
    code = f'tool; sh {top}/bin/tool; ls "$PYTHONPATH"; cat {top}/bin/tool >{top}/o'
    job = bench.job(code, **keys)
    folders = dict.fromkeys(("base", "project", "source_dir"), str(project))
    place = job.place._replace(frozen=str(copy), root=str(bench.folder / "root"), **folders)
    run = bench.start(job._replace(place=place)).finish()
    assert run.log.splitlines()[-3:] == ["frozen", "frozen", "sitecustomize.py"]
    assert "edited" in (project / "o").read_text()
