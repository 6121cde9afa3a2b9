"""Taking what jobs wrote in one frozen copy along to the next."""

from jobterm.backends.project.ownership import copy_files, read_copies, some_of
from jobterm.backends.project.request import is_within, parents
from jobterm.backends.project.survey import survey
from jobterm.backends.transport.base import Transport


def bring_results_along(transport: Transport, old_folder: str, new_folder: str) -> list[str]:
    """Copy what jobs wrote in the old copy to the new one, unless the new code has its own.

    Returns notes for the user.
    """
    copies = read_copies(transport, [old_folder, new_folder])
    old, new = copies[old_folder], copies[new_folder].files or {}
    folders = {parent for name in new for parent in parents(name)}
    written = old.written()
    # These belong in the persistent folder, where a job that was killed could not put them.
    links = {name for name, file in new.items() if file.is_link}
    linked = [name for name, file in written.items() if is_within(name, links) and not file.is_link]
    persistent = (
        survey(transport, [f"{new_folder}/{name}" for name in linked]).found if linked else []
    )
    going, staying = [], []
    for name, there in zip(linked, persistent, strict=True):
        if there is None and name not in links:
            going.append(name)
        elif not there or "" not in there or there[""].modified + 1 < written[name].modified:
            staying.append(name)
    for name, file in written.items():
        rival, was = new.get(name), (old.placed or {}).get(name)
        in_the_way = next((new[each] for each in (name, *parents(name)) if each in new), None)
        if in_the_way and (in_the_way.is_link or in_the_way.matches(file.size, file.modified)):
            continue
        if file.is_link and (rival or name in folders):
            continue
        if not rival:
            wins = not in_the_way and name not in folders
        else:
            wins = rival.matches(was.size, was.modified) if was else rival.modified < file.modified
        (going if wins else staying).append(name)
    copy_files(transport, old_folder, new_folder, going)
    notes = [f"brought along to the new copy of the code: {some_of(going)}"] if going else []
    if staying:
        notes.append(
            f"the new code has its own {some_of(staying)}; what the job wrote is in {old_folder}"
        )
    return notes
