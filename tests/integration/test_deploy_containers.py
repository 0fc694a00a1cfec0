"""The Kubernetes manifests and the Compose file, and the daemon as they configure it."""

import copy
import json
import re
import urllib.request

import kubernetes_validate
import pytest
import yaml

from bench.meter import peak_megabytes
from harness import PATIENCE, free_port, wait_until
from harness.command import output, run
from harness.daemon import ROOT

pytestmark = pytest.mark.release_build

MANIFESTS = {
    manifest["kind"]: manifest
    for path in (ROOT / "deploy/kubernetes").glob("*.yaml")
    for manifest in yaml.safe_load_all(path.read_text())
}
CONFIG = MANIFESTS["ConfigMap"]["data"]["sidehare.yaml"]
SERVER = yaml.safe_load(CONFIG)["server"]
COMPOSE = yaml.safe_load((ROOT / "deploy/compose/compose.yaml").read_text())["services"]
MIB = 2**20


def number(quantity, unit):
    return int(quantity.removesuffix(unit))


def pod_of(kind):
    return MANIFESTS[kind]["spec"]["template"]["spec"]


def mounts(container):
    return {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}


@pytest.fixture(params=["Deployment", "Job"])
def pod(request):
    return pod_of(request.param)


@pytest.fixture
def pod_config(tmp_path):
    """The ConfigMap's file, with the Secret's files where the pod mounts them, under tmp_path."""
    (sidecar,) = pod_of("Deployment")["initContainers"]
    for key in MANIFESTS["Secret"]["stringData"]:
        (tmp_path / key).write_text("guest")
    return CONFIG.replace(mounts(sidecar)["rabbitmq-user"], str(tmp_path))


@pytest.fixture
def start_sidecar(pod_config, broker, namespace, start_daemon):
    """Runs that file, in a virtual host of its own."""

    def start(port=None):
        broker.add_vhost(namespace)
        config = yaml.safe_load(pod_config)
        config["server"]["http"] = f"127.0.0.1:{free_port()}"
        config["transports"]["amqp"]["dsn"] = f"amqp://127.0.0.1:{port or broker.port}/{namespace}"
        return start_daemon(config), config["server"]["http"]

    return start


# Native sidecars are on by default from 1.29.
@pytest.mark.parametrize("version", ["1.29", "1.37"])
@pytest.mark.parametrize("kind", ["ConfigMap", "Secret", "Deployment", "Job"])
def test_a_manifest_fits_the_schema(kind, version):
    assert kubernetes_validate.validate(MANIFESTS[kind], version, strict=True) == version


def test_the_schema_refuses_a_misspelt_key():
    job = copy.deepcopy(MANIFESTS["Job"])
    job["spec"]["template"]["spec"]["initContainers"][0]["restartpolicy"] = "Always"
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(job, "1.29", strict=True)


def test_the_job_has_the_sidecar_of_the_deployment():
    for key in ("initContainers", "securityContext", "volumes"):
        assert pod_of("Job")[key] == pod_of("Deployment")[key]


def test_the_pod_is_restricted(pod):
    assert pod["securityContext"]["runAsNonRoot"]
    assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
    for container in pod["initContainers"] + pod["containers"]:
        context = container["securityContext"]
        assert context["allowPrivilegeEscalation"] is False
        assert context["capabilities"] == {"drop": ["ALL"]}
        assert context["readOnlyRootFilesystem"]


def test_the_parts_of_the_pod_fit_together(pod):
    (sidecar,), (app,) = pod["initContainers"], pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    assert sidecar["restartPolicy"] == "Always"
    assert sidecar["image"] == output(run("--version")).strip().replace(" ", ":")
    assert mounts(sidecar).keys() == volumes.keys()
    assert mounts(app) == {"sidehare-socket": mounts(sidecar)["sidehare-socket"]}
    names = {kind: manifest["metadata"]["name"] for kind, manifest in MANIFESTS.items()}
    assert volumes["sidehare-config"]["configMap"]["name"] == names["ConfigMap"]
    assert volumes["rabbitmq-user"]["secret"]["secretName"] == names["Secret"]
    assert pod["terminationGracePeriodSeconds"] >= 30 + number(SERVER["shutdown_timeout"], "s") + 5


def test_the_pod_passes_its_probes_and_the_job_reaches_the_deployment(start_sidecar):
    daemon, http = start_sidecar()
    (sidecar,) = pod_of("Deployment")["initContainers"]
    for probe in (sidecar["startupProbe"]["httpGet"], sidecar["livenessProbe"]["httpGet"]):
        assert SERVER["http"] == f"0.0.0.0:{probe['port']}"
        with urllib.request.urlopen(f"http://{http}{probe['path']}", timeout=PATIENCE) as answer:
            assert answer.status == 200

    output(daemon.cli(*pod_of("Job")["containers"][0]["args"]))
    printed = output(daemon.cli(*pod_of("Deployment")["containers"][0]["args"], "--count", "1"))
    assert json.loads(printed)["type"] == "order.created"


def test_the_memory_limit_holds_both_buffers_full(start_sidecar, proxy):
    daemon, _ = start_sidecar(proxy.port)
    idle = peak_megabytes(daemon.process.pid)
    size = number(SERVER["max_message_size"], "MiB") * MIB - 4096
    held = number(SERVER["max_unsettled"], "MiB") * MIB // size
    buffered = number(SERVER["max_buffered"], "MiB") * MIB // size
    body = bytes(size)

    for _ in range(2 * held):
        daemon.publish(body, queue="orders")
    with daemon.consume("orders") as consumer:
        consumer.take(held)
        proxy.silence()
        calls = [daemon.publish_later(body, queue="orders") for _ in range(2 * buffered)]
        wait_until(
            lambda: (
                sum(call.done() for call in calls) + daemon.transport().unconfirmed == len(calls)
            ),
            "each publish to be buffered or refused",
        )
        full = peak_megabytes(daemon.process.pid)
        codes = {call.code().name for call in calls if call.done()}
        assert codes == {"RESOURCE_EXHAUSTED"}
    daemon.kill()

    print(f"idle: {idle:.0f} MB; both buffers full: {full:.0f} MB")
    resources = pod_of("Deployment")["initContainers"][0]["resources"]
    assert idle * 1e6 < number(resources["requests"]["memory"], "Mi") * MIB
    assert full * 1e6 < number(resources["limits"]["memory"], "Mi") * MIB


def test_the_configmap_passes_the_check(pod_config, tmp_path):
    (tmp_path / "sidehare.yaml").write_text(pod_config)
    result = run("check", "-c", tmp_path / "sidehare.yaml")
    assert "warning" not in output(result) + result.stderr.decode()


def test_the_compose_file_passes_the_check_and_fits_the_image():
    daemon, broker = COMPOSE["sidehare"], COMPOSE["rabbitmq"]["environment"]
    config = ROOT / "deploy/compose" / daemon["volumes"][1].split(":")[0]
    result = run("check", "-c", config, env=daemon["environment"])
    assert "warning" not in output(result) + result.stderr.decode()
    login = f"//{broker['RABBITMQ_DEFAULT_USER']}:{broker['RABBITMQ_DEFAULT_PASS']}@rabbitmq:"
    assert login in daemon["environment"]["RABBITMQ_DSN"]
    dockerfile = (ROOT / "Dockerfile").read_text()
    assert COMPOSE["app"]["group_add"] == re.findall(r"(?m)^USER \d+:(\d+)", dockerfile)
