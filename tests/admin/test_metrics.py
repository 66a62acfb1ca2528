"""Prometheus metrics."""

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from pydantic import ValidationError

from services.admin.metrics import serving_metrics
from services.domain.errors import InputError
from tests.browser.harness import free_port
from tests.state.outbox.shops import EVENTS


def test_metrics_tell_what_is_waiting(new_world):
    port = free_port()
    world = new_world(accounts={"shop": EVENTS}, metrics={"port": port})
    world.handler.answer = 500
    world.waffo.create_payment()
    world.sixmm.create_transfer(status="DEAD")
    world.inbox.receive("shop", {}, b"{}")
    world.work()
    with serving_metrics(world.desk):
        text = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
        with pytest.raises(InputError, match=r"metrics\.port"), serving_metrics(world.desk):
            pass
    found = {
        (sample.name.removeprefix("paydesk_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert found["onward_messages", "shop", "retrying", "events"] == 1
    assert found["exceptions", "funds", "transfer_dead", "open"] == 1
    assert found["refused_requests_total", "shop", "unsigned"] == 1
    assert found["receipts_total",] == 2
    assert found["heartbeat_timestamp_seconds", "worker"] == world.clock().timestamp()


def test_metrics_cannot_share_the_public_port(world):
    with pytest.raises(ValidationError, match=r"metrics\.port"):
        world.reconfigure(metrics={"port": 8600})
