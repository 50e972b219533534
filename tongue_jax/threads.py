"""How many threads to run."""

import os
from concurrent.futures import ThreadPoolExecutor

# Beyond this, threads wait for the interpreter. A Dask cluster on the same machine has no such limit.
MAX_WORKERS = 4


def cores() -> int:
    """Those that this process may use, which on a cluster's node are few of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def workers() -> ThreadPoolExecutor:
    """A thread for each core, and a spare one that works while another waits for the disk or its turn."""
    return ThreadPoolExecutor(min(cores() + 1, MAX_WORKERS))
