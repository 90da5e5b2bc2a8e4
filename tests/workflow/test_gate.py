"""`--config baseline=REF`."""

import subprocess

import pytest

from tests.support import floats

HOSTILE = "a|b `c` @team <img src=x>\n# heading"
SLOW = """var state = bitcast<u32>(value) | 1u;
    for (var turn = 0u; turn < select(0u, 2000u, COUNT > 100u); turn++) {
        state = (state ^ (state >> 7u)) * 2654435761u;
    }
    return select(2.0, 0.0, state == 0u) * value;"""


def git(project, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.run(["git", *identity, *arguments], cwd=project.root, check=True, capture_output=True).stdout


@pytest.fixture
def repository(project):
    """The workspace is a folder of it."""
    project.change_case("double", "seeded", lambda case: case["inputs"].update(x=floats(20_000)))
    git(project, "init", "..")
    git(project, "add", ".")
    git(project, "commit", "-m", "Start")
    return project


def test_a_slower_case_fails_every_run_until_it_is_undone(repository):
    assert "3 same" in repository.run("baseline=HEAD").output
    assert "made" not in "".join(path.read_text() for path in repository.root.glob("artifacts/logs/**/gate.log"))
    repository.edit("kernels/double/twice.wgsl", "return 2.0 * value;", SLOW)
    status = git(repository, "status", "--porcelain")
    for measured in ({"seeded"}, set()):
        run = repository.run("baseline=HEAD", "cases=seeded,top", expect=1)
        assert (run.measured, "slower: Double seeded" in run.output.partition("Against HEAD")[2]) == (measured, True)
    assert "| slower | ` Double ` | ` seeded ` |" in repository.read("reports/smoke.md")
    assert git(repository, "status", "--porcelain") == status
    repository.run("cases=seeded,top")
    git(repository, "checkout", ".")
    assert "3 same" in repository.run("baseline=HEAD").output


def test_new_removed_and_failing_cases_are_listed_as_such(repository):
    repository.change_case("topk", "top", lambda case: case.update(name=HOSTILE))
    repository.edit("kernels/double/twice.wgsl", "2.0", "3.0")
    assert "2 failing, 1 new, 1 removed" in repository.run("baseline=HEAD", expect=1).output
    assert "| new | ` TopK ` | `` a\\|b `c` @team <img src=x> # heading `` |  |\n" in repository.read(
        "reports/smoke.md"
    )


def test_a_bad_ref_or_no_repository_gets_one_message(project):
    assert "there is no git repository here" in project.run("baseline=HEAD", expect=1).output
    git(project, "init")
    assert "'--help' is no commit of this repository" in project.run("baseline=--help", expect=1).output
