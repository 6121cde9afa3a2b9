"""The `jobterm` command."""

import sys


def main() -> int:
    if sys.platform == "win32":
        sys.exit("jobterm needs Linux or macOS; on Windows, run it in WSL (wsl --install).")
    from jobterm.cli.main import main as run_command

    return run_command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
