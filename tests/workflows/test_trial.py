from tests.workflows.cast import Cast, writes


def test_only_an_accepted_arm_can_win_and_a_mistake_in_one_stops_them_all(notes):
    arms = "cmd:echo BROKEN > a.txt", "cmd:seq 9 > a.txt", "local:m", "cmd:echo >> swarm.toml"
    with Cast(engineer=[writes("a.txt", "a")]) as cast:
        trial = "trial", "Write a", "--json", "--attempts", "1", "--local-endpoint", cast.url
        assert (notes.swarm(*trial, "--arm", "local:m", "--arm", "cmd:").code, cast.requests) == (2, [])
        outcome = notes.swarm(*trial, *(f"--arm={arm}" for arm in arms))
        lost = notes.swarm(*trial, "--arm", arms[0], "--arm", arms[3])

    rows = [(each["verdict"], each["added"]) for each in outcome.json["arms"]]
    assert rows == [("refused", None), ("accepted", 9), ("accepted", 1), ("needs-review", 1)]
    assert (outcome.code, outcome.json["winner"], lost.code, lost.json["winner"]) == (0, "local:m", 3, None)
    assert len({each["result"]["branch"] for each in outcome.json["arms"]}) == 4
