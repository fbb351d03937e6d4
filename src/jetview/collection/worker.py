"""A local worker process: answers the tasks that arrive on the descriptor named by its argument."""

import os
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection


def _end_with_the_run() -> None:
    """Nothing is written to standard input; it closes when the run ends, however that happens."""
    os.read(0, 1)
    os._exit(0)


def main() -> None:
    threading.Thread(target=_end_with_the_run, daemon=True).start()
    from jetview.collection.job import process  # slow, so only once the run is being watched

    with Connection(int(sys.argv[1])) as connection, suppress(EOFError, ConnectionError):
        while True:
            connection.send(process(connection.recv()))


if __name__ == "__main__":
    main()
