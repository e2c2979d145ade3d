"""Put trackers and hubs in their offline modes, so that a script that uses one runs with no network."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from faulty_envs.probes.listeners.guard.reach import ALL, Reach

#: In the run directory: what the trackers write in place of sending it.
TRACKERS = "trackers"


class _Service(NamedTuple):
    variable: str  # that names its server
    usual_server: str
    switches: dict[str, str | None]  # None unsets a variable


#: By library. Each reads its variables as it is imported.
SERVICES = {
    "wandb": _Service("WANDB_BASE_URL", "https://api.wandb.ai", {"WANDB_MODE": "offline"}),
    "mlflow": _Service(
        "MLFLOW_TRACKING_URI",
        "",
        {
            "MLFLOW_TRACKING_URI": "{uri}/mlruns",
            "MLFLOW_ALLOW_FILE_STORE": "true",
            "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # for a server named in the code, it would try for minutes
            **dict.fromkeys(("MLFLOW_REGISTRY_URI", "MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID")),  # the real server's
        },
    ),
    "comet_ml": _Service(
        "COMET_URL_OVERRIDE",
        "https://www.comet.com",
        {"COMET_START_ONLINE": "false", "COMET_OFFLINE_DIRECTORY": "{folder}/comet"},
    ),
    "clearml": _Service(
        "CLEARML_API_HOST",
        "https://api.clear.ml",
        {"CLEARML_OFFLINE_MODE": "1", "CLEARML_CACHE_DIR": "{folder}/clearml"},
    ),
    "huggingface_hub": _Service(
        "HF_ENDPOINT",
        "https://huggingface.co",
        dict.fromkeys(("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "TRANSFORMERS_OFFLINE"), "1"),
    ),
}
_ALWAYS: dict[str, str | None] = {
    **dict.fromkeys(("WANDB_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_ARTIFACT_DIR"), "{folder}"),
    "WANDB_ERROR_REPORTING": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "COMET_ERROR_TRACKING_ENABLE": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def out_of_reach(variables: Mapping[str, str], reach: Reach) -> dict[str, str]:
    """The libraries that must go offline, each with the entry of `reach` that would let it stay online."""
    hosts = {}
    for library, service in SERVICES.items():
        host, port = _server(variables.get(service.variable) or service.usual_server)
        if not reach.names(host, port):
            hosts[library] = host
    return hosts


def offline(variables: Mapping[str, str], libraries: Mapping[str, str], run: Path) -> dict[str, str]:
    """`variables`, with those libraries switched off."""
    folder, changed = run / TRACKERS, dict(variables)
    for switches in (_ALWAYS, *(SERVICES[library].switches for library in libraries)):
        for name, value in switches.items():
            if value is None:
                changed.pop(name, None)
            elif (name, variables.get(name)) != ("WANDB_MODE", "disabled"):
                changed[name] = value.format(folder=folder, uri=folder.as_uri())
    return changed


def _server(url: str) -> tuple[str, int | None]:
    """A store with no host, such as a folder, stays in use only under `reach: all`."""
    try:
        parts = urlsplit(url)
        return parts.hostname or ALL, parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return ALL, None
