"""How long an idle thread spins before it sleeps. The libraries read these variables once, when they are loaded.

Their own limits run from milliseconds to a fifth of a second, so runs that share a machine spend much of it waiting on
each other's idle threads. A much shorter spin costs a run that is alone next to nothing.
"""

import os

if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "500")  # GNU's OpenMP, which torch and Numba use on Linux
    os.environ.setdefault("KMP_BLOCKTIME", "1")  # LLVM's and Intel's. Older ones take whole milliseconds only.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")  # 2^18 cycles
