"""Liveness, readiness and metrics."""

from collections.abc import Iterator

from aiohttp import web
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from bot.access import allow, public
from bot.line import LINE
from models.accounts import Role
from services.intake.queue import Intake
from services.operations.health import Readiness, Vitals, vitals

READINESS = web.AppKey("readiness", Readiness)

routes = web.RouteTableDef()


@routes.get("/healthz")
@public
async def alive(request: web.Request) -> web.Response:
    return web.json_response({"status": "ok"})


@routes.get("/readyz")
@public
async def ready(request: web.Request) -> web.Response:
    await request.app[READINESS].check()
    return web.json_response({"status": "ready"})


@routes.get("/metrics")
@allow(Role.ANALYST)
async def metrics(request: web.Request) -> web.Response:
    line = request.app[LINE]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_LineCollector(line.intake, await line.database.read(vitals)))
    return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})


class _LineCollector(Collector):
    def __init__(self, intake: Intake, figures: Vitals) -> None:
        self._intake = intake
        self._figures = figures

    def collect(self) -> Iterator[Metric]:
        yield CounterMetricFamily("oletalk_accepted", "Messages acknowledged here", self._intake.accepted)
        yield CounterMetricFamily("oletalk_refused", "Messages refused here with 503", self._intake.refused)
        yield CounterMetricFamily("oletalk_skipped", "Group messages left out here", self._intake.skipped)
        for name, value in self._figures._asdict().items():
            yield GaugeMetricFamily(f"oletalk_{name}", name.replace("_", " ").capitalize(), value)
