"""A real etcd and kube-apiserver, with the shipped CRD. There is no kubelet, and so no pods."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.servers.processes import eventually, free_port, require_programs, running

CRD = Path(__file__).resolve().parents[2] / "charts" / "reelcheck" / "crds" / "evaluations.yaml"
ADMIN_TOKEN = "test-admin-token"


@dataclass
class ControlPlane:
    folder: Path
    url: str

    def kubeconfig(self, user="admin", token=ADMIN_TOKEN):
        cluster = {"server": self.url, "certificate-authority": str(self.folder / "tls.crt")}
        path = self.folder / f"{user}.kubeconfig"
        content = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
            "current-context": "test",
        }
        path.write_text(json.dumps(content))
        return path

    def kubectl(self, *arguments, given=None, check=True):
        options = ["--kubeconfig", self.kubeconfig(), "--cache-dir", self.folder / "cache"]
        result = subprocess.run(
            ["kubectl", *options, *arguments],
            input=given and json.dumps(given),
            capture_output=True,
            text=True,
        )
        assert not check or result.returncode == 0, result.stderr
        return result


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    require_programs("etcd", "kube-apiserver", "kubectl", "openssl")
    folder, port = tmp_path_factory.mktemp("kubernetes"), free_port()
    plane = ControlPlane(folder, f"https://127.0.0.1:{port}")
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    key, certificate = folder / "tls.key", folder / "tls.crt"
    subprocess.run(
        [
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate),
        ],
        check=True,
        capture_output=True,
    )
    (folder / "tokens.csv").write_text(f"{ADMIN_TOKEN},admin,admin,system:masters\n")
    etcd = {
        "data-dir": folder / "etcd",
        "unsafe-no-fsync": "true",
        "listen-client-urls": clients,
        "advertise-client-urls": clients,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
    }
    api_server = {
        "etcd-servers": clients,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": port,
        "endpoint-reconciler-type": "none",
        "tls-cert-file": certificate,
        "tls-private-key-file": key,
        "token-auth-file": folder / "tokens.csv",
        "authorization-mode": "RBAC",
        "service-cluster-ip-range": "10.96.0.0/24",
        "service-account-issuer": plane.url,
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
    }

    def start(program, flags):
        command = [program, *(f"--{flag}={value}" for flag, value in flags.items())]
        return running(command, folder / f"{program}.log")

    def succeeds(*arguments):
        return lambda: plane.kubectl(*arguments, check=False).returncode == 0

    with start("etcd", etcd), start("kube-apiserver", api_server):
        eventually(succeeds("get", "--raw", "/readyz"))
        plane.kubectl("apply", "-f", CRD)
        eventually(succeeds("get", "evaluations"))
        yield plane
