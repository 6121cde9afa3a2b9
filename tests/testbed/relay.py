"""A loopback TCP relay in front of the test bed's sshd, to break one test's connections alone."""

import contextlib
import socket
import threading


class Relay:
    """Use `ssh_config` in place of the bed's: it has the same hosts, reached through here."""

    def __init__(self, cluster, folder):
        self.connections = 0  # accepted so far
        self.sent = 0  # bytes towards the server
        self.received = 0
        self._server_port = cluster.port
        self._sockets = set()
        self._lock = threading.Lock()
        self._is_cut = False
        self._budget = {}
        self._flowing = threading.Event()
        self._flowing.set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.ssh_config = self._write_config(cluster, folder)
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Close every connection, and each new one until `restore`."""
        with self._lock:
            self._is_cut = True
            doomed, self._sockets = self._sockets, set()
        for end in doomed:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        self._flowing.set()

    def cut_after(self, count, direction="up"):
        """Cut once `count` more bytes have gone "up" to the server, or come "down" from it."""
        self._budget = {direction: count}

    def blackhole(self):
        """Keep connections open but pass nothing, like a dropped Wi-Fi."""
        self._flowing.clear()

    def restore(self):
        self._budget = {}
        self._is_cut = False
        self._flowing.set()

    def close(self):
        self.cut()
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _write_config(self, cluster, folder):
        known_hosts, config = folder / "known_hosts", folder / "ssh_config"
        known_hosts.write_text(f"[127.0.0.1]:{self.port} {cluster.host_key}\n")
        with open(cluster.ssh_config) as original:
            ours = f"Host *\n  Port {self.port}\n  UserKnownHostsFile {known_hosts}\n"
            config.write_text(ours + original.read())
        return str(config)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with client, socket.socket() as server, contextlib.suppress(OSError):
            with self._lock:
                if self._is_cut:
                    return
                server.connect(("127.0.0.1", self._server_port))
                self._sockets |= {client, server}
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            down = threading.Thread(target=self._pump, args=(server, client, "down"), daemon=True)
            down.start()
            self._pump(client, server, "up")
            down.join()

    def _pump(self, source, sink, direction):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self._flowing.wait()
                allowed = self._spend(direction, len(data))
                sink.sendall(data[:allowed])
                if self._budget.get(direction) == 0:
                    self._budget = {}
                    self.cut()
        self._flowing.wait()
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def _spend(self, direction, count):
        budget = self._budget
        if direction in budget:
            count = min(count, budget[direction])
            budget[direction] -= count
        if direction == "up":
            self.sent += count
        else:
            self.received += count
        return count
