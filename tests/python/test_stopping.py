"""Time-outs and Ctrl-C behind other work, and what Gyre and other libraries do to each other.

What is in the way has a time-out of 8 s, so a wait that is not cut short fails its test and does not hang.
"""

import numpy as np
import pytest

PRELUDE = """
    import contextlib, faulthandler, gyre, numpy as np, os, signal, threading, time
    m = gyre.compile('''
      kernel add(x: mut [u32], n: u32) for i in len(x) { x[i] += n; }
      kernel triple(x: mut [u32]) for i in len(x) { x[i] *= 3; }
      kernel spin(x: mut [u32], threads: u32) for i in threads { while true { x[0] = 1; } }
      pipeline forever(x: mut [u32]) { while true { add(x, 1); } }''')
    device = gyre.default_device()
    x = device.zeros(2, "u32")
    m.add(x, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)

    @contextlib.contextmanager
    def beside(run):
        faulthandler.dump_traceback_later(7)  # Shows where a wait is stuck.
        yield
        faulthandler.cancel_dump_traceback_later()
        assert not run.done(), "something waited for the endless run"
        run.cancel()
        with contextlib.suppress(gyre.Cancelled):
            run.result()

    def raises(error, action, *arguments, **options):
        try:
            action(*arguments, **options)
        except error as raised:
            return raised
        raise AssertionError(f"{action} did not raise {error}")

    def interrupted(action, *arguments):
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        raises(KeyboardInterrupt, action, *arguments)

    spin = m.spin.using(timeout=8)
"""


def test_ctrl_c_and_time_outs_end_every_wait_behind_an_endless_run(script, device):
    text = """
    steps = gyre.Sequence().step(m.add, x, 0)
    steps.run()
    m.add.batch([(x, 0)])
    with beside(spin.submit(x, 1)):
        raises(gyre.Timeout, m.add.using(timeout=0.01), x, 1)
        raises(gyre.Timeout, m.add.using(timeout=0.01).batch, [(x, 1)])
        raises(gyre.Timeout, steps.run, timeout=0.01)
        interrupted(m.add, x, 0)
        interrupted(steps.run)
        interrupted(x.numpy)
        interrupted(x.write, [5, 5])
        interrupted(x.fill, 5)
        interrupted(x.__dlpack__)
    print(x.numpy())
    """
    assert script(PRELUDE + text, GYRE_DEVICE=device.name) == "[1 0]\n"


def test_ctrl_c_ends_the_wait_for_room_to_submit(script, device):
    text = """
    with beside(spin.submit(x, 1)):
        queued = [m.add.submit(x, 1) for _ in range(127)]
        interrupted(m.add.submit, x, 1)
        raises(gyre.Timeout, m.add.using(timeout=0.01).submit, x, 1)
    print({type(raises(gyre.Error, run.result)).__name__ for run in queued})
    """
    assert script(PRELUDE + text, GYRE_DEVICE=device.name) == "{'Cancelled'}\n"


def test_a_handler_that_raises_nothing_lets_a_wait_go_on(script, device):
    text = """
    run = spin.submit(x, 1)
    signal.signal(signal.SIGALRM, lambda *_: run.cancel())
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    print("an earlier run" in str(raises(gyre.Cancelled, x.numpy)), raises(gyre.Cancelled, run.result) is not None)
    """
    assert script(PRELUDE + text, GYRE_DEVICE=device.name) == "True True\n"


def test_submits_on_one_array_keep_their_order(m):
    x = np.zeros(100_000, "u4")
    runs = [m.add.submit(x, 100) for _ in range(8)]
    assert m.bumped(x[-1:]).first == 801
    for run in runs:
        run.result()
    assert (x == 800).all()


def test_a_forked_child_gets_an_error_for_a_buffer_that_its_parent_is_writing(script):
    text = """
    with beside(spin.submit(x, 1)):
        if os.fork() == 0:
            signal.alarm(8)
            print("forked" in str(raises(gyre.Cancelled, x.numpy)), flush=True)
            os._exit(0)
        assert os.wait()[1] == 0
    """
    assert script(PRELUDE + text, GYRE_DEVICE="cpu") == "True\n"


@pytest.mark.parametrize("action", ["m.triple(np.ones(1, 'u4'))", "device.trim()", "cupy.cuda.runtime.free(pointer)"])
def test_a_time_out_ends_an_endless_kernel_whatever_waits_for_it(script, gpu, action):
    pytest.importorskip("cupy")
    text = f"""
    import cupy
    pointer = cupy.cuda.runtime.malloc(1 << 20)
    device.zeros(1 << 20, "u8")
    faulthandler.dump_traceback_later(8, exit=True)
    run = m.spin.using(timeout=0.3).submit(x, 1)
    time.sleep(0.05)
    {action}
    print(type(raises(gyre.Error, run.result)).__name__)
    """
    assert script(PRELUDE + text, GYRE_DEVICE="cuda") == "Timeout\n"


def test_a_thread_that_is_stuck_in_the_driver_delays_no_time_out_or_cancellation(script, gpu):
    pytest.importorskip("cupy")
    text = """
    import cupy
    pointer = cupy.cuda.runtime.malloc(1 << 20)
    faulthandler.dump_traceback_later(8, exit=True)
    run = m.spin.submit(x, 1)
    threading.Thread(target=cupy.cuda.runtime.free, args=(pointer,)).start()
    time.sleep(0.1)
    for words in 1, 1 << 18:  # The second needs new memory.
        raises(gyre.Timeout, m.add.using(timeout=0.05), np.ones(words, "u4"), 1)
    run.cancel()
    raises(gyre.Cancelled, run.result)
    print(gyre.std.sum([1, 2]))
    """
    assert script(PRELUDE + text, GYRE_DEVICE="cuda") == "3\n"


def test_a_kernel_in_the_callers_stream_keeps_no_wait_from_ending(script, gpu):
    pytest.importorskip("torch")
    text = """
    import torch
    double = gyre.compile("kernel k(x: mut [f32]) for i in len(x) { x[i] *= 2; }").k
    ones = torch.ones(4, device="cuda")
    double(ones)
    torch.cuda._sleep(5_000_000_000)
    slept = torch.cuda.Event()
    slept.record()
    raises(gyre.Timeout, double.using(timeout=0.05), ones)
    interrupted(double, ones)
    print(slept.query(), ones.tolist())
    """
    assert script(PRELUDE + text, GYRE_DEVICE="cuda") == "False [2.0, 2.0, 2.0, 2.0]\n"


@pytest.mark.parametrize("during", ["a_refusal_in_it", "calls_on_another_thread", "nothing_but_a_loop"])
def test_pytorchs_capture_is_undisturbed(script, gpu, during):
    pytest.importorskip("torch")
    text = f"""
    import torch
    double = gyre.compile("kernel k(x: mut [f32]) for i in len(x) {{ x[i] *= 2; }}").k
    ones = torch.ones(4, device="cuda")
    double(ones)
    ones += 1
    host = np.ones(3 << 20, "u4")
    lent = [gyre.std.inclusive_scan(ones)]

    def a_refusal_in_it():
        assert "captured" in str(raises(gyre.ArgumentError, gyre.std.sum.submit, ones))
        assert "captured" in str(raises(gyre.ArgumentError, gyre.std.sum, ones))

    def calls():
        m.add(host, 1)
        m.triple(host)
        lent.clear()
        device.trim()

    def calls_on_another_thread():
        thread = threading.Thread(target=calls)
        thread.start()
        thread.join()
        assert (host == 6).all()

    def nothing_but_a_loop():
        time.sleep(0.2)

    with beside(m.forever.using(timeout=8).submit(x)):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            ones += 1
            {during}()
            ones += 1
    graph.replay()
    double(ones)
    print(ones.tolist())
    """
    assert script(PRELUDE + text, GYRE_DEVICE="cuda") == "[10.0, 10.0, 10.0, 10.0]\n"
