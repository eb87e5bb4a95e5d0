"""What is refused before connecting, what a job carries, and batches on this machine."""

import hashlib
import pickle
from pathlib import Path

import pytest

from swarm_orchestrator.base.config import load_settings
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.cluster.endpoint import Endpoint
from swarm_orchestrator.cluster.parcel import Parcel
from swarm_orchestrator.system.clone import PrivateClone
from swarm_orchestrator.system.removal import remove_tree
from swarm_orchestrator.system.repository import Repository
from tests.support.projects import Project


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("tcp://cluster.invalid:8786", "beyond loopback"),
        ("tcp://0.0.0.0:8786", "beyond loopback"),
        ("tcp://[::]:8786", "beyond loopback"),
        ("tcp://127.0.0.1.invalid:8786", "beyond loopback"),
        ("tcp://127.0.0.1:1@cluster.invalid:8786", "not a cluster's address"),
        ("ws://127.0.0.1:8786", "not a cluster's address"),
        ("tcp://127.0.0.1:87860", "not a cluster's address"),
        ("tls://cluster.invalid:8786", "needs --cluster-tls"),
    ],
)
def test_an_address_is_loopback_or_has_certificates(address, cause):
    with pytest.raises(UsageError, match=cause):
        Endpoint.of(address, None)


def test_certificates_must_load_and_loopback_needs_none(tmp_path):
    with pytest.raises(UsageError, match="must hold ca"):
        Endpoint.of("tls://cluster.invalid:8786", str(tmp_path))
    for address in ("tcp://localhost:8786", "tcp://[::1]:8786"):
        assert str(Endpoint.of(address, None)) == address


@pytest.mark.parametrize("key", ["cluster", "cluster_tls"])
def test_a_repository_cannot_choose_a_cluster(key):
    with pytest.raises(UsageError, match=f"cannot set `{key}`"):
        load_settings({}, f'{key} = "x"'.encode())


def test_a_parcel_holds_what_a_checkout_needs_and_nothing_else(tmp_path):
    inner = Project(tmp_path / "inner", {"deep.txt": "deep\n"})
    library = Project(tmp_path / "library", {"lib.txt": "lib\n"})
    library.git("submodule", "add", inner.root, "inner")
    library.commit()
    large = hashlib.sha256(b"large").hexdigest()
    project = Project(tmp_path / "project", {"gone.txt": "history\n", ".gitattributes": "*.bin filter=lfs\n"})
    project.git("tag", "v1.2")
    project.git("submodule", "add", library.root, "library")
    project.git("submodule", "update", "--init", "--recursive")
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{large}\nsize 5\n"
    stored = f".git/lfs/objects/{large[:2]}/{large[2:4]}/{large}"
    base = project.write({"gone.txt": None, "data.bin": pointer, stored: b"large"}).commit()
    history = project.git("rev-parse", "HEAD~:gone.txt")
    repository = Repository.discover(project.root)
    clone = PrivateClone(tmp_path / "client", repository, base, 50)
    project.write({"new.txt": "new\n"})
    tree = clone.apply("base", repository.working_tree_patch(base))

    sent = pickle.dumps(Parcel.of(clone, [tree]))
    for each in (inner.root, library.root, project.root, tmp_path / "client"):
        remove_tree(each)
    theirs = pickle.loads(sent).unpack(tmp_path / "worker")

    checkout = theirs.checkout(tree).path
    paths = ("new.txt", "data.bin", "library/lib.txt", "library/inner/deep.txt")
    assert [(checkout / path).read_text() for path in paths] == ["new\n", "large", "lib\n", "deep\n"]
    assert checkout.name == "project" and theirs.origin.git.text("describe", "--tags") == "v1.2"
    assert theirs.origin.git.optional("cat-file", "-e", history) is None
    assert pickle.loads(sent).unpack(tmp_path / "again").origin.cache_key == theirs.origin.cache_key


def test_a_batch_gives_each_patch_its_own_bundle_and_never_loads_dask(tmp_path):
    project = Project(tmp_path / "notes", {"list.txt": "one\n"})
    for name, text in {"a/fix": "two\n", "b/fix": "BROKEN\n"}.items():
        project.write({f"../{name}.diff": project.write({"list.txt": text}).git("diff").encode() + b"\n"})
    (tmp_path / "noise.diff").write_text("not a patch\n")
    patches = [word for name in ("a/fix", "noise", "b/fix") for word in ("--patch", f"../{name}.diff")]
    flags = ("--gate", "tests=! grep BROKEN list.txt", "--bundle", tmp_path / "bundles", "--jobs", 2, "--json")

    batch = project.swarm("ci", *patches, *flags, env={"PYTHONPROFILEIMPORTTIME": "1"})

    entries = batch.json["patches"]
    assert batch.code == batch.json["exitCode"] == 1 and batch.json["schema"] == "swarm.batch/1"
    assert [(each["verdict"], each["exitCode"]) for each in entries] == [
        ("accepted", 0),
        ("not-judged", 2),
        ("refused", 1),
    ]
    assert entries[1]["reason"] and entries[1]["result"] is None
    assert [Path(each["result"]["bundle"]).name for each in entries[::2]] == ["1-fix", "3-fix"]
    assert project.swarm("verify", tmp_path / "bundles/3-fix").code == 1
    assert "operations.batch" in batch.err
    assert not any(name in batch.err for name in (" dask", " distributed", "swarm_orchestrator.cluster"))
    assert "earlier batch" in project.swarm("ci", *patches, *flags).err
    assert "from stdin" in project.swarm("ci", "--patch", "-", *patches).err
