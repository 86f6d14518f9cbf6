"""The plugin, as a test suite meets it."""

import pytest

PRELUDE = """
import asyncio, threading, pytest
from upheld import evaluate, expect, inspect

def holds(): return expect([{"tool": "pay"}]).required_tools(["pay"])
def breaks(**options): return expect([{"tool": "pay"}]).forbidden_tools(["pay"], **options)
def unknown(): return expect([{"tool": "pay"}]).tool_arg_satisfies("pay", "cents", "lte", 5)
def in_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
"""
NEVER = "built but never evaluated"


@pytest.fixture
def suite(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("UPHELD_STRICT", raising=False)

    def run(source, *options, runner=pytester.runpytest_inprocess):
        pytester.makepyfile(test_agent=PRELUDE + source)
        return runner("-p", "upheld._pytest_plugin", "-rA", "-vv", *options)

    return run


def outcomes(result):
    reports = result.reprec.getreports("pytest_runtest_logreport")
    return {report.head_line: (report.when, report.longreprtext) for report in reports if not report.passed}


VERDICTS = """
def test_holds(upheld): upheld.evaluate(holds())
def test_breaks(upheld): upheld.evaluate(breaks())
def test_inspects(upheld): upheld.inspect(breaks())
def test_unknown(upheld): upheld.evaluate(unknown())
def test_soft(): evaluate(breaks(soft=True))
def test_idle(): evaluate(expect([]).tool_called_before("verify", "pay"))
"""
SUMMARY = [
    "*= upheld =*",
    "soft failures:",
    "  test_agent.py::test_soft: forbidden_tools(*",
    "not evaluated:",
    "  test_agent.py::test_unknown: tool_arg_satisfies(*no recorded arguments*",
    "had nothing to judge:",
    "  test_agent.py::test_idle: tool_called_before(*",
]


def test_verdicts_and_the_summary(suite):
    result = suite(VERDICTS)
    result.assert_outcomes(passed=4, failed=1, skipped=1)
    result.stdout.fnmatch_lines(["*✗ 0  pay*", *SUMMARY])
    result.stdout.fnmatch_lines(["SKIPPED*test_agent.py*not_evaluated: missing_evidence*"])


def test_the_summary_under_xdist(suite, pytester):
    result = suite(VERDICTS, "-p", "xdist.plugin", "-n", "1", runner=pytester.runpytest_subprocess)
    result.assert_outcomes(passed=4, failed=1, skipped=1)
    result.stdout.fnmatch_lines(SUMMARY)


@pytest.mark.parametrize("option", ["--upheld-strict", "-oupheld_strict=true"])
def test_strict(suite, option):
    suite(VERDICTS, option).assert_outcomes(passed=4, failed=2)


def test_strict_by_the_environment(suite, monkeypatch):
    monkeypatch.setenv("UPHELD_STRICT", "1")
    suite(VERDICTS).assert_outcomes(passed=4, failed=2)


def test_an_unevaluated_chain_fails_its_own_test(suite):
    source = """
@pytest.fixture
def chain(): return holds()
@pytest.fixture(scope="module")
def shared(): return holds()
@pytest.fixture(scope="session")
def lasting(): return holds()

def test_bad_body(): holds()
def test_bad_empty(): expect([])
def test_bad_fixture(chain): pass
def test_good_fixture(chain): evaluate(chain)
def test_bad_module_fixture(shared): pass
def test_good_session_fixture(lasting): evaluate(lasting)
def test_bad_shared_extension(lasting): lasting.no_tool_cycles(1)
def test_bad_extension(chain):
    evaluate(chain)
    chain.no_tool_cycles(1)
def test_good_extension(chain):
    evaluate(chain)
    inspect(chain.no_tool_cycles(1))
def test_bad_thread(): in_thread(holds)
def test_good_thread(): in_thread(lambda: evaluate(holds()))
@pytest.mark.asyncio
async def test_bad_async(): await asyncio.to_thread(holds)
@pytest.mark.asyncio
async def test_good_async(): evaluate(await asyncio.to_thread(holds))
@pytest.mark.parametrize("given", [holds()], ids=["x"])
def test_bad_parameter(given): pass
def test_bad_refusal():
    chain = holds()
    with pytest.raises(ValueError): chain.tool_cardinality("pay")
def test_good_last(): pass
"""
    result = suite(source, "-p", "pytest_asyncio.plugin", "-oasyncio_default_fixture_loop_scope=function")
    result.assert_outcomes(passed=6, failed=10)
    for name, (when, text) in outcomes(result).items():
        assert name.startswith("test_bad") and when == "call" and NEVER in text and "test_agent.py:" in text


def test_a_fixture_may_evaluate_in_its_teardown(suite):
    source = """
@pytest.fixture
def careful():
    yield (chain := holds())
    evaluate(chain)
@pytest.fixture
def careless(): yield holds()

def test_good(careful): careful.no_tool_cycles(1)
def test_bad(careless): pass
def test_also_good(careless): evaluate(careless)
"""
    [(name, (when, text))] = outcomes(suite(source)).items()
    assert (name, when) == ("test_bad", "teardown") and NEVER in text


def test_a_test_that_is_cut_short_is_not_blamed_twice(suite):
    source = """
def test_fails(): holds(); 1 / 0
def test_skips(): holds(); pytest.skip()
def test_next(): pass
"""
    result = suite(source)
    result.assert_outcomes(passed=1, failed=1, skipped=1)
    assert NEVER not in result.stdout.str()


def test_a_skip_hides_no_failure(suite):
    source = """
@pytest.mark.parametrize("fail", [lambda: evaluate(breaks()), lambda: 1 / 0])
def test_finally(fail):
    try: fail()
    finally: evaluate(unknown())
@pytest.mark.parametrize("chains", [(unknown, breaks), (breaks, unknown)])
def test_side_by_side(chains):
    async def judge(chain): evaluate(chain())
    async def both(): await asyncio.gather(*map(judge, chains))
    asyncio.run(both())
def test_next(): evaluate(unknown())
"""
    suite(source).assert_outcomes(failed=4, skipped=1)


def test_a_failure_in_a_thread_fails_the_test(suite):
    suite("def test_it(): in_thread(lambda: evaluate(breaks()))").assert_outcomes(failed=1)


def test_a_chain_outside_any_test_fails_its_module(suite):
    suite("holds()\ndef test_it(): pass").assert_outcomes(passed=1, errors=1)
    source = "CHAIN = holds()\ndef test_first(): pass\ndef test_last(): evaluate(CHAIN)"
    suite(source).assert_outcomes(passed=2)
    for selection in ("-kfirst", "test_agent.py::test_first"):
        result = suite(source, selection)
        result.assert_outcomes(passed=1)
        result.stdout.fnmatch_lines(["built outside any test*", "*required_tools*"])
