import pytest

from lab import engine, lifecycle, playbooks


def tidy(node):
    """Back to an idle node with its stock settings."""
    node.run(
        """
        for file in /etc/condor/config.d/50-* /etc/condor/condor_config.local; do
            if test -s $file; then rm $file; touch /run/reconfig; fi
        done
        if rm /run/reconfig 2>/dev/null; then condor_reconfig; fi
        if test -n "$(condor_q -allusers -af ClusterId)"; then condor_rm -all; fi
        pkill -9 -U alice,bob || true
        """
    )
    node.wait_until("! pgrep -x 'condor_starter|condor_shadow' -r S,R,D")
    engine.repair(node, "orphans")
    engine.repair(node, "cgroups")


@pytest.fixture(autouse=True)
def forget_unfinished_rollouts():
    yield
    playbooks.forget_unfinished_rollouts()


@pytest.fixture(scope="module")
def image():
    return "trixie"


@pytest.fixture(scope="module")
def shared_node(image):
    with lifecycle.temporary(f"wn-{image}", lifecycle.Spec(image)) as node:
        yield node


@pytest.fixture
def node(shared_node):
    yield shared_node
    tidy(shared_node)


@pytest.fixture
def own_node():
    """Starts nodes that a test may wreck."""
    started = []

    def start(name="own", image="trixie", await_slots=True, **spec):
        started.append(lifecycle.start(name, lifecycle.Spec(image, **spec), await_slots=await_slots))
        return started[-1]

    yield start
    for node in started:
        lifecycle.stop(node)
