# GNU General Public License v3.0 or later (see COPYING)
# Only the documentation. The code is the action plugin of the same name.

DOCUMENTATION = r"""
module: save_rendered
short_description: Save rendered HTCondor settings on the controller
version_added: 0.1.0
description:
  - Writes a host's files to C(rendered/HOST) in O(folder), for Puppet or another tool to put on the node.
  - It runs on the controller.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.plumbing
  - roost.htcondor._common.info
options:
  files:
    description: The content by file name. Null removes the file.
    type: dict
    required: true
  folder:
    description: The folder of the report.
    type: path
    default: roost-report
"""

EXAMPLES = r"""
- name: Save the settings for Puppet
  roost.htcondor.save_rendered:
    files: "{{ result.rendered }}"
"""

RETURN = r"""
folder:
  description: >-
    The host's folder.
  returned: success
  type: str
"""
