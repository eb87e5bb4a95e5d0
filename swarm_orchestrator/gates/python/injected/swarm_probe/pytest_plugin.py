"""Report every test of a pytest 7+ session. What a worker of xdist learns travels on its reports."""

from __future__ import annotations

import gc
import os
import re
import unittest
from collections import Counter
from collections.abc import Generator
from functools import cache
from typing import Any

import pytest
from _pytest.unittest import TestCaseFunction

from . import observers, session
from .channel import JOB, brief, is_selected, portable, send
from .imports import relative
from .session import announce, is_driven
from .subtests import failed_parts

SILENCING_MARKS = ("skip", "xfail")
# Each would stop at the first failure, wait for a person, or leave tests out for what an earlier run saw.
SWITCHED_OFF = ("stepwise", "stepwise_skip", "stepwise_reset", "lf", "usepdb", "trace", "looponfail", "testmon")
NOT_FAILURES = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)

_config: Any = None
_reports: dict[str, list[Any]] = {}
_planted: dict[str, list[bool]] = {}
_raised: set[str] = set()
_rerunning: set[str] = set()
_failed_subtests: dict[str, list[str | None]] = {}
_workers_collected: list[bool] = []
_is_grouped = False


@cache
def _path(from_rootdir: str) -> str:
    return relative(os.path.join(_config.rootpath, from_rootdir))


@cache
def _case_id(node_id: str) -> str:
    if _is_grouped and node_id.rfind("@") > max(node_id.rfind("]"), node_id.find("::")):
        node_id = node_id.rpartition("@")[0]
    file, separator, name = node_id.partition("::")
    return portable(_path(file) + separator + name)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Generator[None, None, None]:
    """Turn off the plugins that only cost time, or would make two runs differ."""
    options = early_config.known_args_namespace
    if hasattr(options, "cov_source"):
        options.cov_source = []
    if hasattr(options, "randomly_seed"):
        args.append("--randomly-seed=1")
    if hasattr(options, "numprocesses") and (JOB["only"] is not None or is_driven()):
        args += ["-n0", "--dist=no"]
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: Any) -> None:
    global _config
    _config = config
    for name in SWITCHED_OFF:
        if hasattr(config.option, name):
            setattr(config.option, name, False)
    if hasattr(config.option, "cov_source"):
        config.option.cov_source = []


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: Any) -> None:
    """Narrowed only now, so that the root, the config file and the first conftests are those of a whole run."""
    global _is_grouped
    option = session.config.option
    _is_grouped = getattr(option, "dist", "") == "loadgroup" or getattr(option, "loadgroup", False)
    if JOB["files"]:
        session.config.args[:] = JOB["files"]
        _list_each_folder_once(session)
    if not hasattr(TestCaseFunction, "addSubTest"):
        for name, value in (("addSubTest", _add_subtest), ("failfast", JOB["terse"])):
            setattr(TestCaseFunction, name, value)


def _list_each_folder_once(session: Any) -> None:
    """Since version 8, pytest lists a folder anew for each file named in it, in case one is named twice. None is."""
    collect, folder = getattr(session, "_collect_one_node", None), getattr(pytest, "Directory", None)
    if collect and folder:
        session._collect_one_node = lambda node, *more, **named: (
            collect(node) if isinstance(node, folder) else collect(node, *more, **named)
        )


def _add_subtest(item: Any, test: Any, subtest: Any, error: Any) -> None:
    """Before version 9, pytest alone stops a test at its first failing subtest."""
    if error is not None:
        if item.nodeid not in _failed_subtests:
            item.addFailure(test, error)
        _failed_subtests.setdefault(item.nodeid, []).append(subtest._subDescription())


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        send("uncollected", path=_case_id(report.nodeid), outcome=report.outcome, detail=brief(report.longreprtext))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items: list[Any]) -> Generator[None, None, None]:
    _number_namesakes(items)
    yield
    chosen = [item for item in items if is_selected(_case_id(item.nodeid))]
    items[:] = {item.nodeid: item for item in chosen}.values()
    if JOB["bond"]:
        _plant(items)


def _number_namesakes(items: list[Any]) -> None:
    """A collector may give two tests one name. A file that is collected twice still counts once."""
    seen: Counter[tuple[int, str]] = Counter()
    for item in {id(item): item for item in items}.values():
        key = (id(item.getparent(pytest.File)), item.nodeid)
        seen[key] += 1
        if seen[key] > 1:
            item._nodeid = numbered = f"{item.nodeid}[{seen[key]}]"
            if hasattr(getattr(item, "_id", None), "parse"):  # Where pytest 9.2 keeps it.
                item._id = item._id.parse(numbered)


def _plant(items: list[Any]) -> None:
    """Once under each directory's conftest hooks would be dear; the first and the last module cover most."""
    last_of = {item.getparent(pytest.Module): index for index, item in enumerate(items)}
    modules = [
        module
        for module in last_of
        if module is not None and not any(module.get_closest_marker(name) for name in SILENCING_MARKS)
    ]
    modules = [module for module in modules if not module.get_closest_marker("skipif")] or modules
    for module in sorted({*modules[:1], *modules[-1:]}, key=last_of.__getitem__, reverse=True):
        ran: list[bool] = []
        item = _planted_item(module, session.planted_test(ran))
        # The module's marks, such as asyncio's, may warn about a test that they do not fit.
        item.add_marker(pytest.mark.filterwarnings("ignore"))
        if _config.pluginmanager.hasplugin("rerunfailures"):
            item.add_marker(pytest.mark.flaky(reruns=0))
        _planted[item.nodeid] = ran
        items.insert(last_of[module] + 1, item)


def _planted_item(module: Any, test: Any) -> Any:
    """Made as the module's own tests are, so that its parametrised autouse fixtures get their values."""
    name = JOB["bond"]
    try:
        setattr(module.obj, name, test)
        try:
            return list(module._genfunctions(name, test))[-1]
        finally:
            delattr(module.obj, name)
    except (Exception, pytest.fail.Exception, pytest.skip.Exception):
        # A text file of doctests, or a module that parametrises every test with arguments that ours does not take.
        return pytest.Function.from_parent(module, name=name, callobj=test)


def pytest_collection_finish(session: Any) -> None:
    announce([_case_id(item.nodeid) for item in session.items])


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(ids: list[str]) -> None:
    if not _workers_collected:
        _workers_collected.append(True)
        announce([_case_id(id) for id in ids])


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: Any) -> bool | None:
    if JOB["twice"]:
        for _ in range(2):
            _run(session.items)
        return True
    return _drive(session.items) if is_driven() else None


def _run(items: list[Any]) -> None:
    for item, following in zip(items, [*items[1:], None]):
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)


def _drive(items: list[Any]) -> bool:
    by_id = {_case_id(item.nodeid): item for item in items}
    session.drive(list(by_id), lambda ids: _run([by_id[id] for id in ids]))
    return True


def pytest_runtest_logstart(nodeid: str) -> None:
    send("started", id=_case_id(nodeid))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_setup() -> Generator[None, None, None]:
    observers.begin()
    yield


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call(item: Any) -> Generator[None, Any, None]:
    """The innermost wrapper: it sees what the test raised before any hook can hide it."""
    _raised.discard(item.nodeid)
    outcome = yield
    if outcome.excinfo and not issubclass(outcome.excinfo[0], NOT_FAILURES):
        _raised.add(item.nodeid)


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if call.when == "call" and call.excinfo and not call.excinfo.errisinstance(NOT_FAILURES):
        _raised.add(item.nodeid)
    if call.when == "teardown":
        report.swarm = {"raised": item.nodeid in _raised, **observers.end()}
        if item.nodeid in _planted:
            report.swarm["planted_ran"] = bool(_planted[item.nodeid])
        if item.nodeid in _failed_subtests:
            report.swarm["failed_parts"] = failed_parts(_failed_subtests.pop(item.nodeid))
        if hasattr(item, "dtest"):
            report.swarm["examples"] = observers.doctest_examples(item.dtest)


def pytest_runtest_logreport(report: Any) -> None:
    if report.outcome == "rerun":
        _reports.pop(report.nodeid, None)
        _rerunning.add(report.nodeid)
        return
    # The rest of an attempt that is being repeated is no result.
    if report.nodeid in _rerunning and report.when not in ("setup", "???"):
        return
    _rerunning.discard(report.nodeid)
    _reports.setdefault(report.nodeid, []).append(report)
    # xdist reports a crashed worker's test with no teardown.
    if report.when in ("teardown", "???"):
        _send_result(_reports.pop(report.nodeid))


def _send_result(reports: list[Any]) -> None:
    last = reports[-1]
    failed = [report for report in reports if report.failed]
    whole = [report for report in reports if not hasattr(report, "context")]
    silent = [report for report in whole if report.skipped or hasattr(report, "wasxfail")]
    called = any(report.when == "call" for report in reports)
    path, line, _ = last.location
    # pytest 9 fails a test once more for having failed subtests.
    parts = [_subtest(report) for report in failed if not str(report.longrepr).startswith("contains ")]
    fields = {"failed_parts": failed_parts(parts), **getattr(last, "swarm", {})}
    send(
        "result",
        id=_case_id(last.nodeid),
        outcome="failed" if failed else "passed" if called and not silent else "skipped",
        path=_path(path),
        line=None if line is None else line + 1,
        seconds=max(0, sum(report.duration for report in whole)),
        detail=brief((failed or silent)[0].longreprtext) if failed or silent else "",
        **fields,
    )


def _subtest(report: Any) -> str | None:
    describe = getattr(report, "_sub_test_description", None) or getattr(report, "sub_test_description", None)
    # Through xdist, each parameter arrives quoted once more.
    return re.sub(r"""['"\\]""", "", str(describe())) if describe else None


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    send("process", **getattr(node, "workeroutput", {}).get("swarm", {}))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_sessionfinish(exitstatus: int) -> Generator[None, None, None]:
    facts = session.process_facts()
    if hasattr(_config, "workeroutput"):
        _config.workeroutput["swarm"] = facts
    send("process", **facts)
    send("finished")
    if (JOB["only"] is not None or JOB["terse"]) and exitstatus in (0, 1) and not hasattr(_config, "workeroutput"):
        # Nobody reads the summary of such a run, and pytest's own shutdown can take longer than its tests.
        os._exit(exitstatus)
    # pytest and then Python would each search all that the session made for garbage.
    gc.freeze()
    yield
