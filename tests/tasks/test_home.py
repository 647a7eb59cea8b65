import pytest

from prefect_synth.tasks.runtime.home import home
from synth.errors import InputError


def test_a_home_is_made_private_unless_others_need_it(tmp_path, monkeypatch):
    monkeypatch.setenv("SYNTH_HOME", str(tmp_path))
    tmp_path.chmod(0o755)
    assert home().stat().st_mode & 0o7777 == 0o700
    tmp_path.chmod(0o1777)
    with pytest.raises(InputError, match="shared folder"):
        home()
    assert tmp_path.stat().st_mode & 0o7777 == 0o1777
