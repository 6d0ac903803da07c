"""The kept code of a whole job does, on next month's files, what all of the job's steps do."""

import pytest

from jazz_nb.keep.kept_code import KeptCode

from support.jobs import fault, jobs, write_data


@pytest.mark.parametrize("computes_its_figures", [False, True])
@pytest.mark.parametrize("job", list(jobs()), ids=lambda job: job.title)
def test_kept_code_does_the_whole_job_on_next_months_files(job, computes_its_figures):
    write_data(1)
    code = KeptCode(job.run(job.after_the_cell(), computes_its_figures)._handle, []).for_its_cell()
    write_data(2)
    assert fault(job, code) == "", code
    assert "# probe" not in code, code
