"""The ranks of a job find one recording, and those of the next job another."""

import os
import subprocess

import pytest
from harness import GPUPROF, Recording, gpuprof, program, run
from ranks.hosts import MPIRUN, needs_mpi

APP = program("hardships"), "plain", "step", "5"


def ranks_of(recording, table="ranges"):
    return sorted({row["rank"] for row in recording.table(table)}, key=str)


@needs_mpi
def test_each_mpirun_makes_one_recording_with_record_inside_or_around(tmp_path):
    mpirun = *MPIRUN, "-n", 3
    inside = run(*mpirun, GPUPROF, "record", *APP, cwd=tmp_path)
    around = gpuprof("record", *mpirun, *APP, cwd=tmp_path)
    for result in inside, around:
        (line,) = result.stderr.splitlines()
        recording = Recording(tmp_path / line.split()[-1])
        assert ranks_of(recording) == [0, 1, 2]
        assert recording.check()["whole"]
    assert len(os.listdir(tmp_path)) == 2
    assert ranks_of(recording, "processes") == [0, 1, 2, None]


def crowd(path, count, *command):
    """Ranks that wait for their input to end, and then all start at once."""
    gate, opener = os.pipe()
    words = ["sh", "-c", 'read -r _; exec "$@"', "sh", GPUPROF, "record", "-o", path, *command]
    env = {**os.environ, "PMIX_NAMESPACE": "crowd", "PMI_SIZE": str(count)}
    ranks = [
        subprocess.Popen(words, stdin=gate, env=env | {"PMI_RANK": str(rank)})
        for rank in range(count)
    ]
    os.close(gate)
    os.close(opener)
    return {rank.wait(120) for rank in ranks}


def test_ranks_that_start_at_once_join(tmp_path):
    count = int(os.environ.get("GPUPROF_CROWD", 16))
    recording = Recording(tmp_path / "job.gpuprof")
    assert crowd(recording.path, count, *APP) == {0}
    assert len(ranks_of(recording)) == count
    assert recording.check()["whole"]


def test_ranks_that_all_fail_to_start_leave_nothing_in_the_way(tmp_path):
    assert crowd(tmp_path / "job.gpuprof", 16, "no-such-program") <= {125, 127}
    assert not os.listdir(tmp_path)


def slurm(step, tasks, rank=0):
    env = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": step, "SLURM_STEP_NUM_TASKS": tasks}
    return env | {"SLURM_PROCID": rank}


def open_mpi(token, rank):
    env = {"PMIX_NAMESPACE": 1, "OMPI_MCA_orte_precondition_transports": token}
    return env | {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": 2}


def torchrun(name, rank):
    return {"TORCHELASTIC_RUN_ID": name, "GROUP_WORLD_SIZE": 2, "RANK": rank, "WORLD_SIZE": 2}


# The variables of a rank in job 1 or 2.
LAUNCHERS = {
    "srun": lambda job, rank: slurm(job, 2, rank) | {"PMIX_NAMESPACE": f"slurm.pmix.7.{job}"},
    "mpirun in containers": open_mpi,
    "mpirun under Slurm": lambda job, rank: open_mpi(job, rank) | (slurm(0, 1) if rank else {}),
    "an srun for each torchrun": lambda job, rank: slurm(rank, 1) | torchrun(job, rank),
    "PALS": lambda job, rank: {"PALS_APID": job, "PALS_RANKID": rank},
    "Flux under Slurm": lambda job, rank: slurm(0, 4)
    | {"FLUX_JOB_ID": f"f{job}", "FLUX_TASK_RANK": rank, "FLUX_JOB_SIZE": 2},
    "env://": lambda job, rank: {"MASTER_ADDR": f"m{job}", "RANK": rank, "WORLD_SIZE": 2},
}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_launchers_variables_join_one_job_and_refuse_the_next(tmp_path, launcher):
    recording = Recording(tmp_path / "job.gpuprof")
    for job, rank, status in (1, 0, 0), (1, 1, 0), (2, 0, 125):
        env = LAUNCHERS[launcher](job, rank)
        result = gpuprof("record", "-o", recording.path, *APP, env=env, status=status)
    assert "another job" in result.stderr
    assert ranks_of(recording) == [0, 1]


@pytest.mark.parametrize(
    ("variables", "arguments"),
    [
        ("TORCHELASTIC_RUN_ID=none RANK=$rank WORLD_SIZE=2", ""),
        ("MPI_LOCALRANKID=$rank PMI_RANK=$rank PMI_SIZE=2", "--control-port head:{job}"),
    ],
    ids=["torchrun", "hydra"],
)
def test_a_launcher_that_names_no_job_is_found_behind_a_wrapper(tmp_path, variables, arguments):
    wrapper = f"{GPUPROF} record {' '.join(map(str, APP))}; true"
    launcher = f"for rank in 0 1; do {variables} sh -c '{wrapper}'; done"
    for job in 1, 2:
        run("sh", "-c", launcher, "sh", *arguments.format(job=job).split(), cwd=tmp_path)
    assert [ranks_of(Recording(path)) for path in tmp_path.iterdir()] == [[0, 1]] * 2


@pytest.fixture(name="two_workers")
def _two_workers(tmp_path):
    path = tmp_path / "torchrun"
    app = " ".join(map(str, APP))
    path.write_text(f"#!/bin/sh\nfor i in 0 1; do RANK=$((NODE*2+i)) WORLD_SIZE=4 {app}; done\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("is_under_srun", [False, True])
def test_a_record_around_the_torchrun_of_each_node(tmp_path, two_workers, is_under_srun):
    recording = Recording(tmp_path / "job.gpuprof")
    for node, options in enumerate(["--nnodes=2 --rdzv_id=a", "--rdzv-id a --nnodes 2"]):
        env = {"NODE": node} | (slurm(0, 2, 1 - node) if is_under_srun else {})
        result = gpuprof("record", "-o", recording.path, two_workers, *options.split(), env=env)
        assert "nothing was recorded" not in result.stderr
    assert recording.check()["whole"]
    ranks = [row["rank"] for row in recording.table("processes")]
    assert sorted(ranks, key=str) == [0, 1, 2, 3, None, None]
