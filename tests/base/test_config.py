import pytest

from swarm_orchestrator.base.config import load_settings
from swarm_orchestrator.base.directories import config_directory
from swarm_orchestrator.base.errors import UsageError


def test_flag_beats_environment_beats_project_beats_user(monkeypatch):
    config_directory().mkdir(parents=True)
    (config_directory() / "config.toml").write_text('attempts = 1\nmax_tokens = 1\nmax_cost = 1\nmodel = "local:a"')
    monkeypatch.setenv("SWARM_ATTEMPTS", "3")
    monkeypatch.setenv("SWARM_MAX_TOKENS", "3")

    settings = load_settings({"attempts": 4, "model": None}, b"attempts = 2\nmax_tokens = 2\nmax_cost = 2")

    assert (settings.attempts, settings.max_tokens, settings.max_cost, settings.model) == (4, 3, 2, "local:a")


def test_a_flag_adds_to_the_projects_immutable_paths():
    assert load_settings({"immutable": ("b",)}, b'immutable = ["a"]').immutable == ("a", "b")


def test_a_file_saved_on_windows_reads_the_same():
    clean = b'strict = true\n[tests]\nargs = ["tests"]\n'

    assert load_settings({}, b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n")) == load_settings({}, clean)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"atempts = 2", "Did you mean `attempts`"),
        (b"[tests]\narg = []", "`tests.arg`. Did you mean `args`"),
        (b'api_key = "x"', "Keys belong in the environment"),
        (b'isolation = "none"', "cannot set `isolation`"),
        (b"allow_network = true", "cannot set `allow_network`"),
        (b'local_endpoint = "http://localhost:1"', "cannot set `local_endpoint`"),
        (b"attempts = 0", "`attempts` a bad value"),
        (b'immutable = "tests"', "should be a list"),
        (b"strict = ", "not valid TOML"),
        ("setup = 'é'".encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_bad_project_file_is_named_with_its_cause(content, complaint):
    with pytest.raises(UsageError, match=complaint):
        load_settings({}, content)


def test_a_repository_cannot_name_a_model_by_its_address():
    with pytest.raises(UsageError, match="URL in `model`"):
        load_settings({}, b'model = "huggingface:https://models.invalid/a"')
