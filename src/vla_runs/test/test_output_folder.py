import pytest

from vla_core.status import Refused
from vla_runs.run_folder import Manifest, RunFolder


@pytest.mark.parametrize("out", ["notes.txt", "notes.txt/run"])
def test_an_out_that_is_a_file_or_lies_below_one_is_refused(tmp_path, out):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(Refused, match=r"notes\.txt is a file, not a folder"):
        RunFolder(tmp_path / out).start_or_resume(Manifest(settings={}))
