import asyncio
import os
import time

from jobterm.backends.transport.async_loop import asyncssh, loop


class User:
    """A Prompter that gives its answers in turn, then gives up."""

    def __init__(self, *answers, agrees=True, thinking=lambda: None):
        self.answers, self.agrees, self.thinking = list(answers), agrees, thinking
        self.asked, self.told = [], []

    def ask(self, prompt, *, secret):
        self.asked.append(prompt)
        self.thinking()
        return self.answers.pop(0) if self.answers else None

    def confirm(self, question):
        self.asked.append(question)
        return self.agrees

    def tell(self, notice):
        self.told.append(notice)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


class OddServer:
    """An SSH server on loopback with habits that the shared test bed cannot be given.

    It asks each of `challenges` in turn and wants "right" for every prompt; or it wants
    `password`; or nothing. After the `banner`, and after a challenge that is only a text, it waits
    until `approved()`. `options` are asyncssh's, such as the ciphers that it accepts.
    """

    def __init__(
        self, home, shell="/bin/bash", challenges=(), password=None, banner=None, **options
    ):
        self.home, self.shell, self.commands, self.challenges_begun = home, shell, [], 0
        self.key = asyncssh.generate_private_key("ssh-ed25519")
        self.algorithms = []  # the cipher and the MAC of each connection
        self.approved = lambda: True
        outer = self

        async def approval():
            while not outer.approved():
                await asyncio.sleep(0.02)

        class Session(asyncssh.SSHServer):
            def connection_made(self, connection):
                self.connection = connection

            async def begin_auth(self, username):
                outer.algorithms.append(
                    tuple(map(self.connection.get_extra_info, ("recv_cipher", "recv_mac")))
                )
                if banner:
                    self.connection.send_auth_banner(banner)
                    await approval()
                return bool(challenges or password)

            def password_auth_supported(self):
                return bool(password)

            def validate_password(self, username, given):
                return given == password

            def kbdint_auth_supported(self):
                return bool(challenges)

            def get_kbdint_challenge(self, username, lang, submethods):
                outer.challenges_begun += 1
                self.left = list(challenges)
                return self.next_challenge()

            async def validate_kbdint_response(self, username, responses):
                await approval()
                return all(response == "right" for response in responses) and self.next_challenge()

            def next_challenge(self):
                if not self.left:
                    return True
                if isinstance(challenge := self.left.pop(0), str):
                    return "", challenge, "", []
                return "", "", "", [(prompt, False) for prompt in challenge]

        async def listen():
            return await asyncssh.listen(
                "127.0.0.1",
                0,
                server_factory=Session,
                server_host_keys=[self.key],
                process_factory=self._run,
                encoding=None,
                **options,
            )

        self._listener = asyncio.run_coroutine_threadsafe(listen(), loop()).result()
        self.port = self._listener.get_port()

    def close(self):
        loop().call_soon_threadsafe(self._listener.close)

    async def _run(self, process):
        self.commands.append(process.command)
        pipe = asyncio.subprocess.PIPE
        env = {"HOME": str(self.home), "SHELL": self.shell, "PATH": os.defpath}
        child = await asyncio.create_subprocess_exec(
            self.shell, "-c", process.command, stdin=pipe, stdout=pipe, stderr=pipe, env=env
        )
        out, err = await child.communicate(await process.stdin.read())
        process.stdout.write(out)
        process.stderr.write(err)
        process.exit(child.returncode)
