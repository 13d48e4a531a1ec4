"""The example service, on a loopback port that the test opens."""

import runpy
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest
import uvicorn

import inshi
from families import make_small_log

APP_PATH = Path(__file__).parents[3] / "examples/service/app.py"
TIMEOUT_SECONDS = 60
CLIENT_COUNT = 4
MAX_REQUESTS_PER_CLIENT = 5000
POLL_SECONDS = 0.01
USERS = [0, "3", "unknown"]
LOG = make_small_log()
MODELS = [
    inshi.ImplicitALS(n_factors=4, random_state=0).fit(LOG),
    inshi.Popularity().fit(LOG.assign(item=LOG["item"] + 100)),
]


def wait_until(condition):
    for _ in range(int(TIMEOUT_SECONDS / POLL_SECONDS)):
        if condition():
            return
        time.sleep(POLL_SECONDS)
    pytest.fail(f"the condition was still false after {TIMEOUT_SECONDS} s")


@pytest.fixture
def model_path(tmp_path):
    MODELS[0].save(tmp_path / "model.inshi")
    return tmp_path / "model.inshi"


@pytest.fixture
def client(model_path):
    app = runpy.run_path(APP_PATH)["create_app"](model_path, POLL_SECONDS)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        with httpx.Client(base_url=url, timeout=TIMEOUT_SECONDS, trust_env=False) as client:
            yield client
        server.should_exit = True
        thread.join(TIMEOUT_SECONDS)
    assert not thread.is_alive()


def request_items(client, **options):
    response = client.post("/recommendations", json={"users": USERS, "n": 3, **options})
    body = response.raise_for_status().json()
    return body["version"], [[row["item"] for row in rows] for rows in body["recommendations"]]


def compute_items(model, **options):
    top = model.recommend(list(map(str, USERS)), 3, **options)
    return [top.item[top.query == query].tolist() for query in range(len(USERS))]


def get_health(client):
    return client.get("/health").raise_for_status().json()


def test_concurrent_clients_get_one_whole_model_across_a_reload(client, model_path):
    first_version = get_health(client)["version"]
    barrier = threading.Barrier(CLIENT_COUNT + 1, timeout=TIMEOUT_SECONDS)

    def request_until_reloaded():
        responses = [request_items(client)]
        barrier.wait()
        deadline = time.monotonic() + TIMEOUT_SECONDS
        for _ in range(MAX_REQUESTS_PER_CLIENT):
            responses.append(request_items(client))
            if responses[-1][0] != first_version or time.monotonic() > deadline:
                break
        return responses

    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        futures = [pool.submit(request_until_reloaded) for _ in range(CLIENT_COUNT)]
        barrier.wait()
        MODELS[1].save(model_path)
    old_items, new_items = map(compute_items, MODELS)
    for future in futures:
        *earlier, last = future.result()
        assert earlier == [(first_version, old_items)] * len(earlier)
        assert last == (get_health(client)["version"], new_items)


@pytest.mark.parametrize(
    ("replace_file", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-10]), "not a usable inshi model"),
        (Path.unlink, "model.inshi"),
        (lambda path: inshi.Ridge().fit(np.eye(2), [0, 1]).save(path), "not a recommender"),
    ],
    ids=["truncated", "deleted", "regressor"],
)
def test_unusable_file_leaves_the_previous_model(client, model_path, replace_file, message):
    version = get_health(client)["version"]
    replace_file(model_path)
    wait_until(lambda: message in (get_health(client)["error"] or ""))
    assert request_items(client) == (version, compute_items(MODELS[0]))
    MODELS[1].save(model_path)
    wait_until(lambda: get_health(client)["error"] is None)
    assert request_items(client)[1] == compute_items(MODELS[1])


def test_filters_apply_and_invalid_requests_are_rejected(client):
    filters = {"allowed": [1, 2, 3, 4], "blocked": [2]}
    assert request_items(client, **filters)[1] == compute_items(MODELS[0], **filters)
    assert request_items(client, allowed=[])[1] == [[], [], []]
    for body in ({"users": []}, {"users": [1], "n": 0}, {"users": [[1]]}, {"users": [1], "m": 1}):
        assert client.post("/recommendations", json=body).status_code == 422
