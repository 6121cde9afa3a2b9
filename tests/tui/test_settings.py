import pytest

from jobterm.core.config import Config, RemoteSettings
from tests.tui.seat import seated


async def test_an_open_console_follows_the_config(jobterm, context):
    async with seated() as seat:
        await seat.sees(" n new ")
        jobterm.configure('theme = "light"\n[keys]\nnew = "w"\n[defaults]\nenv = { SAID = "anew" }')
        await seat.sees("The changed config is in use.", " w new ")
        assert seat.app.paint.theme.name == "light"
        await seat.press("w")
        await seat.sees_dialog()
        await seat.type("printenv SAID")
        await seat.press("enter")
        await seat.shows({1: "done"})
        assert jobterm.log(1) == "anew\n"


async def test_a_config_with_a_mistake_changes_nothing_until_it_is_mended(jobterm, context):
    jobterm.configure('[keys]\nnew = "w"')
    async with seated() as seat:
        jobterm.configure('theme = "light"\n[keys]\nnwe = "b"')
        await seat.sees("The last settings stay", "'new'", " w new ")
        assert seat.app.paint.theme.name == "dark"
        jobterm.configure('[keys]\nnew = "w"')
        await seat.sees("The changed config is in use.")


def test_only_a_remote_whose_route_changed_is_connected_anew(jobterm, context):
    kept, moved = context.transport("kept"), context.transport("moved")
    remotes = {"kept": RemoteSettings(poll=5), "moved": RemoteSettings(host="elsewhere")}
    context.use_config(Config(remotes=remotes))
    assert context.transport("kept") is kept
    assert context.transport("moved") is not moved


@pytest.mark.parametrize("remote", ["'local'", "['local']", "'lab'"])
async def test_a_default_remote_that_means_this_machine_is_not_taken_for_a_host(
    jobterm, context, remote
):
    jobterm.configure(f"[defaults]\nremote = {remote}\n[pool.lab]\nremotes = ['local']")
    async with seated() as seat:
        await seat.until(lambda: seat.app.feed._pollers)
        assert [poller.remote for poller in seat.app.feed._pollers] == [""]
