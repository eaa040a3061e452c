"""How the package behaves in its process: threads, signals and memory."""

import os
import subprocess
import sys
import textwrap

import pytest


def output_of(script):
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_another_thread_runs_during_a_search_and_its_ctrl_c_ends_it():
    script = """
        import signal, threading, sa_jit
        # A shell's background job ignores Ctrl-C.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        try:
            sa_jit.minimize("x^4 - 3x^2", E=1, steps=2**50)
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert output_of(script) == "interrupted"


def test_ten_thousand_problems_leak_nothing():
    script = """
        import psutil, sa_jit
        def memory_after(count):
            for k in range(count):
                problem = sa_jit.Problem(f"x^4 - 3x^2 + {k}x + y^2")
                problem.gradient([1, 2]), problem.hessian([1, 2])
                if k % 20 == 0:
                    problem.minimize()
            return psutil.Process().memory_info().rss
        warm = memory_after(500)
        print(memory_after(10_000) - warm)
    """
    # One page of code for each problem would be 40 MB.
    assert int(output_of(script)) < 4e6


def test_numpy_is_loaded_only_when_needed():
    script = """
        import sys, sa_jit
        sa_jit.minimize("x^2")
        print("numpy" in sys.modules, sa_jit.Problem("x^2").gradient(3))
    """
    assert output_of(script) == "False [6.]"


def test_a_daemon_thread_that_is_still_searching_lets_the_interpreter_end_quietly():
    script = """
        import os, threading, time, sa_jit
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        os.dup2(1, 2)
        os.slow_to_end = Slow()
        threading.Thread(target=lambda: sa_jit.minimize("x^4 - 3x^2", E=1, steps=2**50), daemon=True).start()
        time.sleep(0.2)
    """
    assert output_of(script) == ""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_that_forks_while_a_thread_compiles_can_solve_in_the_child():
    script = """
        import itertools, os, signal, threading, sa_jit
        def compile_for_ever():
            for k in itertools.count(2):
                sa_jit.Problem(f"x^{k % 500 + 2} + y").gradient([1, 1])
        sa_jit.Problem("x").gradient(1)
        threading.Thread(target=compile_for_ever, daemon=True).start()
        statuses = set()
        for _ in range(100):
            if (child := os.fork()) == 0:
                signal.alarm(30)
                os._exit(round(sa_jit.minimize("(x - 1)^4 + 7").value))
            statuses.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        print(statuses)
    """
    assert output_of(script) == "{7}"
