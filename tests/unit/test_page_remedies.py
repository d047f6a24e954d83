"""The commands that the page offers, also for the findings that earlier releases have stored."""

import pytest
from ansible_collections.roost.htcondor.plugins.plugin_utils._page.remedies import commands_for


@pytest.mark.parametrize(
    ("stored", "commands"),
    [
        (
            "Set roost_accept_limits: true and run roost.htcondor.harden.",
            [["roost.htcondor.harden", "-e", "roost_accept_limits=true"]],
        ),
        (
            "Run roost.htcondor.rollout with roost_rollout_reboot=true, which edits the boot entry.",
            [["roost.htcondor.rollout", "-e", "roost_rollout_reboot=true"]],
        ),
        (
            'Set roost_condor_settings_extra: {"USE_PROCESS_GROUPS": true} and run roost.htcondor.harden.',
            [["roost.htcondor.harden", "-e", '{"roost_condor_settings_extra": {"USE_PROCESS_GROUPS": true}}']],
        ),
        (
            "Run roost.htcondor.harden. If Puppet owns config.d, set roost_render_only: true.",
            [["roost.htcondor.harden"]],
        ),
        ("Remove the setting.", []),
    ],
)
def test_an_old_finding_has_only_its_text(stored, commands):
    assert commands_for({"remedy": stored}) == commands


def test_the_text_of_todays_finding_is_not_read():
    remedy = "Ask whose it is, and then run docker stop roost.htcondor.revert."
    assert commands_for({"remedy": remedy, "fix": {"by": "owner"}}) == []
