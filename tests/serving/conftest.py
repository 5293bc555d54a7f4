import socket
import threading

import pytest
import uvicorn

from textcnn.runtime.folder import read_model
from textcnn.serving.app import create_app
from textcnn.serving.protocol import Protocol


@pytest.fixture
def serve():
    """Serves a model's folder from a thread of this process, and gives the port."""
    running = []

    def start(folder):
        listener = socket.create_server(("127.0.0.1", 0))
        app = create_app(read_model(folder), max_body_bytes=200_000)
        server = uvicorn.Server(uvicorn.Config(app, http=Protocol, ws="none", lifespan="off", log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        running.append((server, thread))
        return listener.getsockname()[1]

    yield start
    for server, thread in running:
        server.should_exit = server.force_exit = True
        thread.join()
