"""Has server.py run a module, waits, and ends with its status.

Usage: python -I -S -X utf8 client.py MODULE ARGUMENT..., with UNITVOX_FORKS naming the server's
folder. It imports only what is built into Python, as anything more would double its time.
"""

import _signal
import _socket
import marshal
import posix
import sys


def _is_inherited(descriptor: int) -> bool:
    try:
        return posix.get_inheritable(descriptor)
    except OSError:  # that of the listing itself
        return False


def _hand_over(server: _socket.socket) -> int:
    """Returns the fork's process id, or 0 if the server declines."""
    descriptors = list(filter(_is_inherited, map(int, posix.listdir("/proc/self/fd"))))
    posix.umask(umask := posix.umask(0))
    call = {
        "python": sys.executable,
        "words": sys.argv[1:],
        "environment": posix.environ,
        "directory": posix.getcwd(),
        "umask": umask,
        "descriptors": descriptors,
        "group": posix.getpgrp(),
        "ignores_interrupts": _signal.getsignal(_signal.SIGINT) == _signal.SIG_IGN,
    }
    folder = posix.open(posix.environ[b"UNITVOX_FORKS"], posix.O_PATH)
    server.connect(f"/proc/self/fd/{folder}/socket")  # a socket's path has at most 107 bytes
    packed = b"".join(number.to_bytes(4, sys.byteorder) for number in descriptors)
    server.sendmsg([marshal.dumps(call)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])
    answer = server.recv(32)
    return int(answer.removeprefix(b"fork ")) if answer.startswith(b"fork ") else 0


def main() -> None:
    server = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    try:
        fork = _hand_over(server)
    except OSError:  # the server has ended, or the call is too large for it
        fork = 0
    if not fork:
        posix.execv(sys.executable, [sys.executable, "-P", "-m", *sys.argv[1:]])
    _signal.signal(_signal.SIGINT, _signal.SIG_IGN)  # Ctrl-C reaches the fork through the group
    _signal.signal(_signal.SIGTERM, lambda number, _: posix.kill(fork, number))
    if not (status := server.recv(32)):
        posix.kill(fork, _signal.SIGKILL)
        sys.exit("unitvox: error: the Python that starts this run's commands was killed")
    posix._exit(int(status))


if __name__ == "__main__":
    main()
