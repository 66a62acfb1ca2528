import subprocess
import sys

import pytest

from tests.browser.harness import APP, dashboard_command, environment, free_port


@pytest.mark.parametrize(
    ("config", "cause"),
    [("[dashboard]\nprot = 1", "dashboard.prot: unknown key"), ("", "paydesk init")],
)
def test_bad_configuration_stops_with_its_cause(tmp_path, config, cause):
    (tmp_path / "paydesk.toml").write_text(config)
    command = dashboard_command(free_port())
    ended = subprocess.run(
        command, cwd=tmp_path, env=environment(), capture_output=True, text=True, timeout=90
    )
    assert ended.returncode == 2
    assert cause in ended.stderr
    assert "Traceback" not in ended.stderr


def test_another_server_in_another_folder_gets_the_safe_options(tmp_path):
    options = ["server.address", "browser.gatherUsageStats", "client.showErrorDetails"]
    script = f"import app, streamlit; print(*map(streamlit.get_option, {options}))"
    env = environment() | {"PYTHONPATH": str(APP.parent)}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env)
    assert printed.split() == [b"127.0.0.1", b"False", b"none"]
