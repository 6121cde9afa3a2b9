"""The `jobterm` command."""

import gc
import sys


def main() -> int:
    if sys.platform == "win32":
        sys.exit("jobterm needs Linux or macOS; on Windows, run it in WSL (wsl --install).")
    # Imports and rows are not garbage, and looking through them for some takes a fifth of the time.
    gc.set_threshold(50_000, 20, 100)
    from jobterm.cli.main import main as run_command

    code = run_command(sys.argv[1:])
    gc.freeze()  # spares the last look, as Python exits
    return code


if __name__ == "__main__":
    sys.exit(main())
