"""A program that runs an MCP server, and kills it with all that it started once our process is gone.

A server that hangs never sees its stdin close, and one behind `npx` or a shell is not even our child. The SDK gives
this program a process group of its own, which they all inherit. A process that leaves the group escapes.

    python -I -S watchdog.py OWNER_PID COMMAND [ARGUMENT ...]
"""

import os
import signal
import subprocess
import sys
import time


def main(owner: str, *command: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # it is meant for the server
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    os.close(0)
    os.close(1)  # or the client would not see the server's end close
    while server.poll() is None and os.getppid() == int(owner):
        time.sleep(0.05)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
