"""Put trackers and hubs in their offline modes, so that a script that uses one runs with no network."""

from pathlib import Path
from urllib.parse import urlsplit

from faulty_envs.probes.listeners.guard.reach import Reach

#: In the run directory: what the trackers write in place of sending it.
TRACKERS = "trackers"
#: They read these variables as they are imported.
LIBRARIES = ("wandb", "mlflow", "comet_ml", "clearml", "huggingface_hub")

_WANDB_FOLDERS = ("WANDB_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_ARTIFACT_DIR")


def offline(variables: dict[str, str], run: Path, reach: Reach) -> dict[str, str]:
    """`variables`, with each service switched off unless `reach` names its server."""
    folder, changed = run / TRACKERS, dict(variables)

    def is_named(variable: str, default: str = "") -> bool:
        return _names_server(reach, variables.get(variable) or default)

    changed |= dict.fromkeys(_WANDB_FOLDERS, str(folder))
    if not is_named("WANDB_BASE_URL", "https://api.wandb.ai") and variables.get("WANDB_MODE") != "disabled":
        changed["WANDB_MODE"] = "offline"
    if not is_named("MLFLOW_TRACKING_URI"):
        for name in ("MLFLOW_REGISTRY_URI", "MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID"):  # those are on the real server
            changed.pop(name, None)
        changed["MLFLOW_TRACKING_URI"] = (folder / "mlruns").as_uri()
        changed["MLFLOW_ALLOW_FILE_STORE"] = "true"
        changed["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"  # for a server named in the code, it would try for minutes
    if not is_named("COMET_URL_OVERRIDE", "https://www.comet.com"):
        changed |= {"COMET_START_ONLINE": "false", "COMET_OFFLINE_DIRECTORY": str(folder / "comet")}
    if not is_named("CLEARML_API_HOST", "https://api.clear.ml"):
        changed |= {"CLEARML_OFFLINE_MODE": "1", "CLEARML_CACHE_DIR": str(folder / "clearml")}
    if not is_named("HF_ENDPOINT", "https://huggingface.co"):
        changed |= dict.fromkeys(("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "TRANSFORMERS_OFFLINE"), "1")
    return changed | {
        "WANDB_ERROR_REPORTING": "false",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "COMET_ERROR_TRACKING_ENABLE": "false",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "RAY_USAGE_STATS_ENABLED": "0",
    }


def _names_server(reach: Reach, url: str) -> bool:
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return False
    return bool(parts.hostname and reach.names(parts.hostname, port))
