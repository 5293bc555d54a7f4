"""`textcnn serve`: a model over HTTP."""

import logging
from argparse import Namespace

from textcnn.runtime.errors import require
from textcnn.runtime.folder import read_model
from textcnn.serving.server import serve

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    def announce(address: str) -> None:
        print(address, flush=True)
        log.info("Serving %s. Ctrl-C stops it.", arguments.model)

    require(0 <= arguments.port < 2**16, "--port must be from 0 to 65535.")
    require(arguments.workers >= 1, "--workers must be at least 1.")
    require(0 < arguments.max_body_mb <= 1000, "--max-body-mb must be above 0, and at most 1000.")
    model, limit = read_model(arguments.model, arguments.trust_code), round(arguments.max_body_mb * 1e6)
    serve(model, arguments.host, arguments.port, arguments.workers, limit, arguments.allow_host, announce)
