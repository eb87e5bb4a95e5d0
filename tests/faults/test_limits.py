"""Past a limit the refusal names it, within 512 MB of memory and 20 seconds of a core."""

import base64
import gzip
import os
import resource
import tarfile
import zipfile
import zlib

import pytest

import swarm_verify
from swarm_orchestrator.base.documents import parse_toml
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.controller.plan import Plan, Task, validate
from swarm_orchestrator.system.patches import read_patch
from swarm_orchestrator.system.removal import remove_tree
from swarm_orchestrator.system.repository import Repository
from tests.evidence.samples import sealed, sign_again
from tests.support.projects import finish, start_swarm

CI, PLAN = ("ci", "--patch"), ("parallel", "--agent", "cmd:true", "--plan")
BINARY = b"diff --git a/c b/c\nindex 12..34 100644\nGIT binary patch\n"
# From a file of one byte to one of 2 ** 35.
DELTA = base64.b85encode(zlib.compress(b"\x01\x80\x80\x80\x80\x80\x01"), pad=True)


def capped(*arguments, cwd=None):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (512 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return finish(start_swarm(*arguments, cwd=cwd, preexec_fn=cap))


@pytest.mark.parametrize(
    ("command", "content", "sentence"),
    [
        (CI, None, "limit of 50 MB"),
        (CI, lambda: b"x\n" * 20_000_000, "limit of 2,000,000 lines"),
        (CI, lambda: b"Subject: x\n\n" + b" 1 file changed\n" * 100_000, "not a patch"),
        (CI, lambda: b"--- /dev/null\n+++ b/%bx\n@@ -0,0 +1 @@\n+x\n" % (b"a/" * 50_000), "limit of 100 directories"),
        (PLAN, None, "limit of 5,000,000 bytes"),
        (PLAN, lambda: b"a." * 500_000 + b"a = 1", "limit of 100 levels"),
        (PLAN, lambda: b'goal = "x"\ntask = [' + b"{}," * 300_000 + b"]", "task number 1 has no `id`"),
        (("run", "--agent", "cmd:true", "-f"), None, "limit of 1,000,000 bytes"),
    ],
)
def test_a_file_past_a_limit(notes, tmp_path, command, content, sentence):
    file = tmp_path / "input"
    file.write_bytes(content()) if content else file.symlink_to("/dev/zero")

    outcome = capped(*command, file, cwd=notes.root)

    assert (outcome.code, sentence in outcome.err) == (2, True), outcome.err


def test_a_change_past_the_limit_names_its_largest_file(notes, leftovers):
    notes.write({"data.bin": b""})
    os.truncate(notes.root / "data.bin", 5_000_000_000)
    untracked = capped("gates", cwd=notes.root)
    os.truncate(notes.root / "data.bin", 21_000_000)
    blob = notes.git("hash-object", "-w", "data.bin")
    for number in range(10):
        notes.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{number}.bin")
    staged = capped("gates", "--staged", cwd=notes.root)
    notes.git("commit", "--quiet", "-m", "Add data")
    committed = capped("ci", "--base", "HEAD~", "--head", "HEAD", cwd=notes.root)
    for number in range(10):
        notes.git("update-index", "--add", "--cacheinfo", f"100644,{blob},moved/{number}.bin")
        notes.git("update-index", "--force-remove", f"{number}.bin")

    assert Repository.discover(notes.root).staged_patch("HEAD").count(b"rename to moved/") == 10
    assert [each.code for each in (untracked, staged, committed)] == [2, 2, 2]
    assert "limit of 200 MB. The largest is data.bin (5,000 MB)" in untracked.err
    assert all("0.bin (21 MB)" in each.err for each in (staged, committed))
    assert leftovers() == []


@pytest.mark.parametrize("hunk", [b"literal 5000000000\nHcmV?d00001\n\n", b"delta 7\nO%b\n\n" % DELTA])
def test_a_short_binary_patch_cannot_make_a_huge_file(hunk):
    with pytest.raises(UsageError, match="limit of 200 MB"):
        read_patch(BINARY + hunk)


@pytest.mark.parametrize("text", ["a = " + "[" * 101 + "]" * 101, "a = " + "[" * 5000, "a = {" + "'b' . " * 5000])
def test_toml_that_nests_too_deeply(text):
    with pytest.raises(ValueError, match="limit of 100 levels"):
        parse_toml(text)


@pytest.mark.parametrize(
    ("tasks", "sentence"),
    [([Task("a", "Do it.")] * 1001, "1,000 tasks"), ([Task("a", "Do it.", ("a",) * 20_001)], "20,000 paths")],
)
def test_a_plan_with_too_many_parts(tasks, sentence):
    with pytest.raises(UsageError, match=sentence):
        validate(Plan("A goal", tuple(tasks)))


def test_a_bundle_past_a_limit_is_invalid(tmp_path):
    bundle = sealed(tmp_path)
    (bundle / "journal.jsonl").write_bytes(b"[" * (swarm_verify.MAX_LINE_BYTES + 1) + b"\n")
    sign_again(bundle)
    zeros, header = gzip.compress(bytes(10_000_000)) * 1000, tarfile.TarInfo("name")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 8_000_000_000
    (tmp_path / "padded.tgz").write_bytes(zeros)
    (tmp_path / "named.tgz").write_bytes(gzip.compress(header.tobuf()) + zeros)
    with zipfile.ZipFile(tmp_path / "packed.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("patch.diff", "")

    outcome = capped("verify", "--json", "bundle", "padded.tgz", "named.tgz", "packed.zip", cwd=tmp_path)

    sentences = ("limit of 64 MiB", "headers or padding", "headers or padding", "neither stored nor deflated")
    assert outcome.code == 5
    assert all(sentence in each["problem"] for sentence, each in zip(sentences, outcome.json["bundles"], strict=True))


def test_a_checkout_is_removed_however_deep_a_test_dug(tmp_path):
    deepest = tmp_path / "checkout"
    for _ in range(1200):
        deepest.mkdir()
        deepest /= "a"

    remove_tree(tmp_path / "checkout")

    assert list(tmp_path.iterdir()) == []
